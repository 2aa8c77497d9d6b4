"""The client of whichever SDK is installed, behind one interface that speaks wire JSON."""

import contextlib
import os

import anyio
import mcp
from mcp import StdioServerParameters, types
from mcp.client import streamable_http
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client

STATELESS = hasattr(mcp, "Client")
CAN_ELICIT = hasattr(types, "ElicitResult")


def wire(model):
    return model.model_dump(by_alias=True, mode="json", exclude_none=True)


async def _sample(context, params):
    reply = {"role": "assistant", "content": {"type": "text", "text": "four"}, "model": "mock"}
    return types.CreateMessageResult.model_validate(reply)


async def _elicit(context, params):
    """Accepts every form, and ticks the bridge's own box only if TICK_RUN_AGAIN is set."""
    ticks = "TICK_RUN_AGAIN" in os.environ and "run_again" in str(wire(params))
    return types.ElicitResult(
        action="accept", content={"run_again": True} if ticks else {"name": "Ada"}
    )


async def _roots(context):
    return types.ListRootsResult.model_validate({"roots": [{"uri": "file:///project"}]})


CALLBACKS = {"sampling_callback": _sample, "list_roots_callback": _roots}
CALLBACKS |= {"elicitation_callback": _elicit} if CAN_ELICIT else {}


class SessionClient:
    """On the 1.x SDK. `sdk` has the methods that both generations name alike."""

    def __init__(self):
        self.heard = []
        self._on_progress = None

    async def _hear(self, message):
        if isinstance(message, Exception):
            raise message
        if isinstance(message, types.ServerNotification):
            self.heard.append(message.root.method)
            if message.root.method == "notifications/progress":
                await self._on_progress(message.root.params.progress)

    @contextlib.asynccontextmanager
    async def connected(self, transport):
        async with (
            transport as streams,
            mcp.ClientSession(*streams[:2], message_handler=self._hear, **CALLBACKS) as self.sdk,
        ):
            self.revision = (await self.sdk.initialize()).protocolVersion
            yield self

    async def call_with_progress(self, name, arguments, on_progress):
        self._on_progress, self._id = on_progress, self.sdk._request_id
        params = {"name": name, "arguments": arguments, "_meta": {"progressToken": "token"}}
        request = types.ClientRequest.model_validate({"method": "tools/call", "params": params})
        return await self.sdk.send_request(request, types.CallToolResult)

    async def announce_cancellation(self):
        message = {"method": "notifications/cancelled", "params": {"requestId": self._id}}
        await self.sdk.send_notification(types.ClientNotification.model_validate(message))

    @contextlib.asynccontextmanager
    async def watching(self, uri):
        await self.sdk.subscribe_resource(uri)
        yield
        await self.sdk.unsubscribe_resource(uri)


class StatelessClient:
    """On the 2.x SDK."""

    _METHODS = {
        "ToolsListChanged": "notifications/tools/list_changed",
        "ResourceUpdated": "notifications/resources/updated",
    }

    def __init__(self):
        self.heard = []

    @contextlib.asynccontextmanager
    async def connected(self, transport):
        async with mcp.Client(transport, **CALLBACKS) as self.sdk:
            self.revision = self.sdk.protocol_version
            yield self

    async def call_with_progress(self, name, arguments, on_progress):
        async def callback(progress, total, message):
            await on_progress(progress)

        return await self.sdk.call_tool(name, arguments, progress_callback=callback)

    async def announce_cancellation(self):
        """The SDK does that itself."""

    @contextlib.asynccontextmanager
    async def watching(self, uri):
        async def hear(events):
            async for event in events:
                self.heard.append(self._METHODS[type(event).__name__])

        listen = self.sdk.listen(tools_list_changed=True, resource_subscriptions=[uri])
        async with listen as events, anyio.create_task_group() as group:
            group.start_soon(hear, events)
            yield
            group.cancel_scope.cancel()


def _transport_to(first, *rest):
    if not first.startswith("http://"):
        server = StdioServerParameters(command=first, args=list(rest), env=dict(os.environ))
        return stdio_client(server)
    if first.endswith("/sse"):
        return sse_client(first)
    newer = getattr(streamable_http, "streamable_http_client", None)
    return (newer or streamable_http.streamablehttp_client)(first)


def connect(server):
    """`server` is a URL alone, or a command's words."""
    return (StatelessClient() if STATELESS else SessionClient()).connected(_transport_to(*server))
