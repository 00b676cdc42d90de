// Drives the reference server, named "one", through the gateway: URL TOKEN.
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const types = require("@modelcontextprotocol/sdk/types.js");

async function main() {
  const [url, token] = process.argv.slice(2);
  const client = new Client({ name: "test", version: "1" }, { capabilities: { sampling: {} } });
  client.setRequestHandler(types.CreateMessageRequestSchema, () => ({
    role: "assistant", model: "scripted", content: { type: "text", text: "sampled words" },
  }));
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: "Bearer " + token } } });
  await client.connect(transport);
  const call = async (name, input, options) => JSON.stringify(await client.callTool({ name, arguments: input }, undefined, options));

  assert.ok((await client.listTools()).tools.some((tool) => tool.name === "one__echo"));
  assert.match(await call("one__echo", { message: "hi" }), /Echo: hi/);
  let steps = 0;
  await call("one__trigger-long-running-operation", { duration: 0.3, steps: 3 }, { onprogress: () => steps++ });
  assert.ok(steps > 0, "no progress arrived");
  assert.match(await call("one__trigger-sampling-request", { prompt: "hi" }), /sampled words/);
  assert.match(await call("one__trigger-elicitation-request", {}), /no single client/);
  await transport.terminateSession();
  await client.close();
  console.log("all checks passed");
}

main();
