// tour.cjs (URL | COMMAND...): the fixture's tour, on whichever SDK is installed.
const { uri } = require("../mcp_stdio/offerings.json");

const isStateless = require("node:fs").existsSync(
  `${process.env.NODE_PATH}/@modelcontextprotocol/client`,
);
const sdk = isStateless
  ? { ...require("@modelcontextprotocol/client"), ...require("@modelcontextprotocol/client/stdio") }
  : Object.assign(
      {},
      ...["types", "client/index", "client/stdio", "client/sse", "client/streamableHttp"].map(
        (path) => require(`@modelcontextprotocol/sdk/${path}.js`),
      ),
    );
const pause = (ms) => new Promise((done) => setTimeout(done, ms));

function transportTo(first, ...args) {
  if (!first.startsWith("http://")) {
    return new sdk.StdioClientTransport({ command: first, args, env: process.env });
  }
  const kind = first.endsWith("/sse") ? "SSEClientTransport" : "StreamableHTTPClientTransport";
  return new sdk[kind](new URL(first));
}

function newClient() {
  const canElicit = isStateless || "ElicitRequestSchema" in sdk;
  const capabilities = { sampling: {}, roots: {}, ...(canElicit && { elicitation: {} }) };
  const options = { capabilities, versionNegotiation: { mode: "auto" } };
  const client = new sdk.Client({ name: "tour", version: "1" }, options);
  const answer = (method, schema, result) =>
    client.setRequestHandler(isStateless ? method : schema, () => result);
  const reply = { role: "assistant", content: { type: "text", text: "four" }, model: "mock" };
  answer("sampling/createMessage", sdk.CreateMessageRequestSchema, reply);
  answer("roots/list", sdk.ListRootsRequestSchema, { roots: [{ uri: "file:///project" }] });
  if (canElicit) {
    const accepted = { action: "accept", content: { name: "Ada" } };
    answer("elicitation/create", sdk.ElicitRequestSchema, accepted);
  }
  return client;
}

async function main() {
  const client = newClient();
  const heard = new Set();
  const errors = [];
  client.fallbackNotificationHandler = async ({ method }) => void heard.add(method);
  await client.connect(transportTo(...process.argv.slice(2)));
  client.onerror = (error) => errors.push(String(error));

  const call = (name, given = {}, options = {}) =>
    client
      .callTool({ name, arguments: given }, ...(isStateless ? [options] : [undefined, options]))
      .catch((error) => ({ refused: String(error) }));

  const seen = {
    revision: isStateless ? client.getNegotiatedProtocolVersion() : sdk.LATEST_PROTOCOL_VERSION,
    tools: (await client.listTools()).tools.map((tool) => tool.name),
    resources: (await client.listResources()).resources,
    prompts: (await client.listPrompts()).prompts,
    read: await client.readResource({ uri }),
    prompt: await client.getPrompt({ name: "greet", arguments: { who: "Ada" } }),
    echo: await call("echo", { text: "héllo" }),
    progress: [],
  };
  for (const name of ["rich", "sample", "elicit", "roots"]) seen[name] = await call(name);
  // SDK 2 reports each `input_required` result as progress too. Only the server's has a total.
  const fromServer = (act) => (report) => report.total && act(report.progress);
  await call("count", {}, { onprogress: fromServer((step) => seen.progress.push(step)) });

  if (isStateless) await client.listen({ toolsListChanged: true, resourceSubscriptions: [uri] });
  else await client.subscribeResource({ uri });
  await call("change");
  for (let waited = 0; heard.size < 2 && waited < 8000; waited += 10) await pause(10);
  seen.changes = [...heard];
  seen.errors = [...errors];

  const patience = new AbortController();
  await call("hang", {}, { signal: patience.signal, onprogress: fromServer(() => patience.abort()) });
  await pause(300);
  seen.cancelled = await call("cancelled");

  await client.close();
  process.stdout.write(JSON.stringify(seen), () => process.exit());
}

main();
