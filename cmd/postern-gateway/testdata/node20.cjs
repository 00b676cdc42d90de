// The conformance suite imports fs.globSync, which Node has from version 22,
// but does not use it to test a server. This loader hook leaves the import out.
const hook = `export async function load(url, context, next) {
  const module = await next(url, context);
  if (url.endsWith("/conformance/dist/index.js")) module.source = String(module.source).replace(/globSync as \\w+,/, "");
  return module;
}`;
if (!require("node:fs").globSync && require("node:worker_threads").isMainThread) {
  require("node:module").register("data:text/javascript," + encodeURIComponent(hook));
}
