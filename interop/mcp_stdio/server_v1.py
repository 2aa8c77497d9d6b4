"""server_v1.py [PORT]: a server on the 1.x SDK, which uses all that the installed version has."""

import sys
from importlib.metadata import version

import anyio
import offerings as o
import uvicorn
from mcp import types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.sse import SseServerTransport
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import TypeAdapter
from starlette.responses import Response

server = Server("fixture")
cancelled, subscribed = [], set()
CRASHES_WHEN_A_CANCELLED_HANDLER_ENDS = version("mcp") in ("1.8.1", "1.9.4")
BLOCK = TypeAdapter(types.PromptMessage.model_fields["content"].annotation)


def typed(kind, entries):
    return [kind.model_validate(entry) for entry in entries]


@server.list_tools()
async def list_tools():
    return typed(types.Tool, o.TOOLS)


@server.list_resources()
async def list_resources():
    return typed(types.Resource, o.RESOURCES)


@server.list_prompts()
async def list_prompts():
    return typed(types.Prompt, o.PROMPTS)


@server.read_resource()
async def read_resource(uri):
    return "a note"


@server.subscribe_resource()
async def subscribe(uri):
    subscribed.add(uri)


@server.unsubscribe_resource()
async def unsubscribe(uri):
    subscribed.discard(uri)


@server.get_prompt()
async def get_prompt(name, arguments):
    return types.GetPromptResult.model_validate(o.greeting(arguments))


@server.call_tool()
async def call_tool(name, arguments):
    if name == "rich":
        newer = [(o.AUDIO, "AudioContent"), (o.LINK, "ResourceLink")]
        blocks = [o.text("rich"), *(block for block, kind in newer if hasattr(types, kind))]
    else:
        blocks = [o.text(await run(name, arguments, server.request_context))]
    return list(map(BLOCK.validate_python, blocks))


async def run(name, arguments, context):
    session = context.session
    if name == "count":
        for step in (1, 2, 3):
            await session.send_progress_notification(context.meta.progressToken, step, 3)
        await anyio.sleep(0.05)
    elif name == "hang":
        try:
            await session.send_progress_notification(context.meta.progressToken, 1)
            await anyio.sleep_forever()
        finally:
            cancelled.append(name)
            if CRASHES_WHEN_A_CANCELLED_HANDLER_ENDS:
                with anyio.CancelScope(shield=True):
                    await anyio.sleep_forever()
    elif name == "cancelled":
        return len(cancelled)
    elif name == "sample":
        messages = typed(types.SamplingMessage, o.SAMPLE["messages"])
        return (await session.create_message(messages, max_tokens=9)).content.text
    elif name == "elicit":
        return (await session.elicit(**o.FORM)).content["name"]
    elif name == "roots":
        return (await session.list_roots()).roots[0].uri
    elif name == "change":
        await session.send_tool_list_changed()
        for uri in subscribed:
            await session.send_resource_updated(uri)
    return arguments.get("text", "done")


OPTIONS = server.create_initialization_options(NotificationOptions(tools_changed=True))
OPTIONS.capabilities.resources.subscribe = True
server.create_initialization_options = lambda: OPTIONS


async def on_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, OPTIONS)


async def on_http(port):
    manager, old = StreamableHTTPSessionManager(server), SseServerTransport("/messages/")

    async def app(scope, receive, send):
        if scope["path"] == "/mcp":
            await manager.handle_request(scope, receive, send)
        elif scope["path"] == "/messages/":
            await old.handle_post_message(scope, receive, send)
        elif scope["method"] == "GET":
            async with old.connect_sse(scope, receive, send) as streams:
                await server.run(*streams, OPTIONS)
        else:
            await Response(status_code=405)(scope, receive, send)

    async with manager.run():
        await uvicorn.Server(uvicorn.Config(app, port=int(port), **o.UVICORN)).serve()


anyio.run(on_http if sys.argv[1:] else on_stdio, *sys.argv[1:])
