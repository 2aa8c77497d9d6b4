"""Reading what a server at a URL sends back, and handing it to the bridge."""

from __future__ import annotations

import asyncio
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from aiohttp import ClientResponse

from dragoman.http.client import CONNECTION_ERRORS, read_body
from dragoman.http.sse import EventReader
from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict, JsonError
from dragoman.ir.rpc import EnvelopeError, IrErrorCode, IrRequest
from dragoman.mcp import rules as r
from dragoman.mcp.bridge.messages import member
from dragoman.mcp.bridge.upstream import Upstream
from dragoman.mcp.transports.http.mirror import marks_of
from dragoman.mcp.transports.http.signed_in import SignedInClient
from dragoman.mcp.transports.lines import remains

_LAST_BYTES_SECONDS: Final = 1.0
"""How long a stream may go on after its answer. One that ends leaves its connection usable."""
_TEXT_SHOWN: Final = 200


class Replies:
    """`request` is the one whose response is being read. Once muted, nothing is handed on."""

    def __init__(self, upstream: Upstream, site: SignedInClient, flowing: asyncio.Event) -> None:
        self._upstream, self._site, self._flowing = upstream, site, flowing
        self.is_muted = False

    def awaits(self, request: IrRequest) -> bool:
        return not self.is_muted and request.id in self._upstream.pending

    def note(self, text: str) -> None:
        if not self.is_muted:
            self._upstream.host.observer.note(text)

    def fail(self, id: Json, reason: str) -> None:
        if not self.is_muted:
            self._upstream.fail(id, reason)

    async def error_in(self, response: ClientResponse) -> JsonDict:
        """The JSON-RPC error of a refusal, or one made from its status."""
        text = self._site.hide_secrets((await read_body(response)).decode(errors="replace"))
        error: JsonDict = member(json.decode_well_formed(text), "error")
        if type(member(error, "code")) is int:
            return error
        said = f": {text[:_TEXT_SHOWN]}" if text and response.content_type == "text/plain" else ""
        message = f"{self._site.endpoint.origin} answered HTTP {response.status}{said}"
        return {"code": IrErrorCode.INTERNAL_ERROR, "message": message}

    async def read_body(self, response: ClientResponse, request: IrRequest) -> None:
        await self._flowing.wait()
        if body := await read_body(response):
            self._take(body, request)

    async def read_events(
        self,
        response: ClientResponse,
        events: EventReader,
        request: IrRequest | None = None,
        on_endpoint: Callable[[str], None] | None = None,
    ) -> None:
        """Returns when the stream ends or breaks, or soon after the answer."""
        events.restart()
        with suppress(*CONNECTION_ERRORS):
            async with asyncio.timeout(None) as deadline:
                while chunk := await response.content.readany():
                    for name, data in events.feed(chunk):
                        if name == b"message":
                            self._take(data, request)
                        elif name == b"endpoint" and on_endpoint is not None:
                            on_endpoint(data.decode(errors="replace").strip())
                    if request and deadline.when() is None and not self.awaits(request):
                        deadline.reschedule(asyncio.get_running_loop().time() + _LAST_BYTES_SECONDS)
                    await self._flowing.wait()

    def deliver(self, wire: Json, request: IrRequest | None) -> None:
        if self.is_muted:
            return
        if request is not None and member(wire, "error") and wire.get("id") is None:
            wire["id"] = request.id
        elif request is not None and request.method == "tools/list":
            self._hide_unusable_tools(member(wire, "result"))
        self._upstream.receive(wire, None if request is None else request.id)

    def _take(self, data: bytes, request: IrRequest | None) -> None:
        try:
            self.deliver(json.decode(data.removeprefix(BOM_UTF8)), request)
        except (JsonError, EnvelopeError) as error:
            id, is_answer = remains(data)
            if is_answer:
                self.fail(id, f"the server's answer is malformed: {error}")
            else:
                self.note(f"the server sent no message: {error}")
        except Exception as error:
            self.note(f"a message of the server was skipped: {error!r}")

    def _hide_unusable_tools(self, result: Json) -> None:
        server, tools = self._upstream.server, member(result, "tools")
        if server is not None and server.revision.stateless and type(tools) is list:
            result["tools"] = []
            for tool in tools:
                if marks_of(member(tool, "inputSchema")) is None:
                    self._upstream.host.report(r.HIDE_TOOL, str(member(tool, "name")))
                else:
                    result["tools"].append(tool)
