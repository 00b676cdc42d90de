// Drives the reference server through the command given as arguments.
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const types = require("@modelcontextprotocol/sdk/types.js");

async function main() {
  const [command, ...args] = process.argv.slice(1);
  const client = new Client({ name: "test", version: "1" }, { capabilities: { sampling: {}, elicitation: {} } });
  let elicited = false;
  client.setRequestHandler(types.CreateMessageRequestSchema, () => assert.fail("sampling reached the client"));
  client.setRequestHandler(types.ElicitRequestSchema, () => {
    elicited = true;
    return { action: "decline" };
  });
  await client.connect(new StdioClientTransport({ command, args }));
  const call = (name, input, options) => client.callTool({ name, arguments: input }, undefined, options);

  const names = (await client.listTools()).tools.map((tool) => tool.name);
  assert.ok(names.includes("echo") && !names.includes("get-env"), names.join());
  const halfAnEmoji = "😀".slice(0, 1);
  assert.equal((await call("echo", { message: halfAnEmoji })).content[0].text, "Echo: " + halfAnEmoji);
  await assert.rejects(call("get-env", {}), { code: -32602 });

  let steps = 0;
  await call("trigger-long-running-operation", { duration: 0.3, steps: 3 }, { onprogress: () => steps++ });
  assert.ok(steps > 0, "no progress arrived");
  await call("trigger-elicitation-request", {});
  assert.ok(elicited, "no elicitation arrived");
  assert.match(JSON.stringify(await call("trigger-sampling-request", { prompt: "hi" })), /--allow-sampling/);

  const { resources } = await client.listResources();
  assert.ok((await client.readResource({ uri: resources[0].uri })).contents.length > 0);
  assert.ok((await client.getPrompt({ name: "simple-prompt" })).messages.length > 0);
  await client.close();
  console.log("all checks passed");
}

main();
