// What the servers on both generations of the SDK do alike.
const o = require("../mcp_stdio/offerings.json");

const text = (value) => ({ type: "text", text: String(value) });
const said = (value) => ({ content: [text(value)] });
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
let cancelled = 0;

const capabilities = { tools: { listChanged: true }, resources: { subscribe: true }, prompts: {} };

const constants = {
  "tools/list": () => ({ tools: o.tools.map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "resources/list": () => ({ resources: o.resources }),
  "prompts/list": () => ({ prompts: o.prompts }),
  "resources/read": () => ({ contents: [{ uri: o.uri, text: "a note" }] }),
  "prompts/get": ({ params }) => ({
    messages: [{ role: "user", content: text(`Hello, ${params.arguments.who}`) }],
  }),
};

const questions = {
  sample: [{ method: "sampling/createMessage", params: o.sample }, (answer) => answer.content.text],
  elicit: [{ method: "elicitation/create", params: o.form }, (answer) => answer.content.name],
  roots: [{ method: "roots/list" }, (answer) => answer.roots[0].uri],
};

async function plainTool({ name, arguments: given, _meta }, notify, signal) {
  const report = (progress) =>
    notify({
      method: "notifications/progress",
      params: { progressToken: _meta.progressToken, progress, total: 3 },
    });
  if (name === "count") {
    for (const step of [1, 2, 3]) await report(step);
    await pause(200);
  } else if (name === "hang") {
    await report(1);
    await new Promise((done) => signal.addEventListener("abort", done));
    cancelled += 1;
  }
  return said(name === "cancelled" ? cancelled : (given?.text ?? "done"));
}

module.exports = { o, text, said, capabilities, constants, questions, plainTool };
