// server_v2.cjs [PORT]: a server on the 2.x SDK, written the stateless way: rounds and listens.
// It speaks both eras, as that SDK does unless told otherwise, or one with ONE_ERA set.
const { createServer } = require("node:http");
const { toNodeHandler } = require("@modelcontextprotocol/node");
const { Server, createMcpHandler, inputRequired } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { o, text, said, capabilities, constants, questions, plainTool } = require("./handlers.cjs");

let http;

function build() {
  const server = new Server({ name: "fixture", version: "1" }, { capabilities });
  const handlers = {
    ...constants,
    "resources/subscribe": () => ({}),
    "resources/unsubscribe": () => ({}),
    "tools/call": async ({ params }, { mcpReq }) => {
      if (params.name in questions) {
        const [q, read] = questions[params.name];
        const answer = mcpReq.inputResponses?.q;
        return answer ? said(read(answer)) : inputRequired({ inputRequests: { q } });
      }
      if (params.name === "rich") {
        const content = [text("[1,2]"), o.audio, o.link];
        return server.projectCallToolResult({ content, structuredContent: [1, 2] }, undefined);
      }
      if (params.name === "change" && http) {
        http.notify.toolsChanged();
        http.notify.resourceUpdated(o.uri);
      } else if (params.name === "change") {
        await server.sendToolListChanged();
        await server.sendResourceUpdated({ uri: o.uri });
      }
      return plainTool({ ...params, _meta: mcpReq._meta }, mcpReq.notify, mcpReq.signal);
    },
  };
  for (const [method, handler] of Object.entries(handlers)) server.setRequestHandler(method, handler);
  return server;
}

const options = process.env.ONE_ERA ? { legacy: "reject" } : {};
if (process.argv[2]) {
  http = createMcpHandler(build, options);
  createServer(toNodeHandler(http)).listen(Number(process.argv[2]), "127.0.0.1");
} else {
  serveStdio(build, options);
}
