// server_v1.cjs [PORT]: a server on the 1.x SDK, which uses all that the installed version has.
const { randomUUID } = require("node:crypto");
const { createServer } = require("node:http");
const { o, text, said, capabilities, constants, questions, plainTool } = require("./handlers.cjs");

const sdk = (path) => require(`@modelcontextprotocol/sdk/${path}.js`);
const types = sdk("types");
const schemaOf = (method) =>
  types.ClientRequestSchema.options.find((each) => each.shape.method.value === method);

function build() {
  const server = new (sdk("server/index").Server)({ name: "fixture", version: "1" }, { capabilities });
  const subscribed = new Set();
  const handlers = {
    ...constants,
    "resources/subscribe": ({ params }) => (subscribed.add(params.uri), {}),
    "resources/unsubscribe": ({ params }) => (subscribed.delete(params.uri), {}),
    "tools/call": async ({ params }, extra) => {
      if (params.name in questions) {
        const [request, read] = questions[params.name];
        return said(read(await extra.sendRequest(request, types.ResultSchema)));
      }
      if (params.name === "rich") {
        // 1.10.2 has audio in its types, though not in its revision.
        const hasAudio = types.LATEST_PROTOCOL_VERSION !== "2024-11-05";
        const newer = [hasAudio && o.audio, types.ResourceLinkSchema && o.link];
        return { content: [text("rich"), ...newer.filter(Boolean)] };
      }
      if (params.name === "change") {
        await server.sendToolListChanged();
        for (const uri of subscribed) await server.sendResourceUpdated({ uri });
      }
      return plainTool(params, extra.sendNotification, extra.signal);
    },
  };
  for (const [method, handler] of Object.entries(handlers)) {
    server.setRequestHandler(schemaOf(method), handler);
  }
  return server;
}

const sessions = new Map();

async function serve(request, response) {
  const url = new URL(request.url, "http://localhost");
  if (url.pathname === "/mcp") {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      transport = new (sdk("server/streamableHttp").StreamableHTTPServerTransport)({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      await build().connect(transport);
    }
    await transport.handleRequest(request, response);
  } else if (url.pathname === "/messages") {
    await sessions.get(url.searchParams.get("sessionId")).handlePostMessage(request, response);
  } else if (request.method === "GET") {
    const transport = new (sdk("server/sse").SSEServerTransport)("/messages", response);
    sessions.set(transport.sessionId, transport);
    await build().connect(transport);
  } else {
    response.writeHead(405).end();
  }
}

if (process.argv[2]) createServer(serve).listen(Number(process.argv[2]), "127.0.0.1");
else build().connect(new (sdk("server/stdio").StdioServerTransport)());
