"""server_v2.py [PORT]: a server on the 2.x SDK, written the stateless way: rounds and listens.

It speaks only that era. `server_dual.py` speaks both.
"""

import sys

import anyio
import mcp_types as types
import offerings as o
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.runner import _serve_modern_stream
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import handle_modern_request
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import ResourceUpdated, ToolsListChanged

bus = InMemorySubscriptionBus()
cancelled = []
QUESTIONS = {
    "sample": ("sampling/createMessage", o.SAMPLE, lambda answer: answer.content.text),
    "elicit": ("elicitation/create", o.FORM, lambda answer: answer.content["name"]),
    "roots": ("roots/list", {}, lambda answer: answer.roots[0].uri),
}


def constant(kind, **members):
    async def handler(context, params):
        return kind.model_validate(members)

    return handler


def said(value):
    return types.CallToolResult.model_validate({"content": [o.text(value)]})


async def get_prompt(context, params):
    return types.GetPromptResult.model_validate(o.greeting(params.arguments))


async def call_tool(context, params):
    name = params.name
    if name in QUESTIONS:
        method, question, read = QUESTIONS[name]
        if params.input_responses:
            return said(read(params.input_responses["q"]))
        asked = {"inputRequests": {"q": {"method": method, "params": question}}}
        return types.InputRequiredResult.model_validate(asked)
    if name == "rich":
        result = {"content": [o.text("rich"), o.AUDIO, o.LINK], "structuredContent": [1, 2]}
        return types.CallToolResult.model_validate(result)
    if name == "count":
        for step in (1, 2, 3):
            await context.session.report_progress(step, 3, "counting")
        await anyio.sleep(0.05)
    elif name == "hang":
        try:
            await context.session.report_progress(1)
            await anyio.sleep_forever()
        finally:
            cancelled.append(name)
    elif name == "cancelled":
        return said(len(cancelled))
    elif name == "change":
        await bus.publish(ToolsListChanged())
        await bus.publish(ResourceUpdated(o.URI))
    return said((params.arguments or {}).get("text", "done"))


server = Server(
    "fixture",
    version="1",
    on_list_tools=constant(types.ListToolsResult, tools=o.TOOLS),
    on_list_resources=constant(types.ListResourcesResult, resources=o.RESOURCES),
    on_list_prompts=constant(types.ListPromptsResult, prompts=o.PROMPTS),
    on_read_resource=constant(
        types.ReadResourceResult, contents=[{"uri": o.URI, "text": "a note"}]
    ),
    on_get_prompt=get_prompt,
    on_call_tool=call_tool,
    on_subscriptions_listen=ListenHandler(bus),
)


async def on_stdio():
    async with stdio_server() as streams:
        await _serve_modern_stream(server, *streams, lifespan_state=None, raise_exceptions=False)


async def on_http(port):
    async def app(scope, receive, send):
        await handle_modern_request(server, None, False, {}, scope, receive, send)

    await uvicorn.Server(uvicorn.Config(app, port=int(port), **o.UVICORN)).serve()


anyio.run(on_http if sys.argv[1:] else on_stdio, *sys.argv[1:])
