"""One connection to a server's URL: a session of either kind, or stateless requests."""

from __future__ import annotations

import asyncio
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Final

from aiohttp import ClientResponse
from yarl import URL

from dragoman.errors import RefusedError
from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict, JsonError
from dragoman.ir.rpc import EnvelopeError, IrErrorCode, IrMessage, IrNotification, IrRequest
from dragoman.ir.tool import ToolDefinition
from dragoman.mcp import frames
from dragoman.mcp import rules as r
from dragoman.mcp.bridge.messages import json_of, member
from dragoman.mcp.bridge.upstream import Upstream
from dragoman.mcp.errors import HEADER_MISMATCH, STATELESS_CODES
from dragoman.mcp.transports.far import fulfilling
from dragoman.mcp.transports.http import mirror
from dragoman.mcp.transports.http.events import EVENT_STREAM, EventReader
from dragoman.mcp.transports.http.web import FAULTS, Site, Web, body_of, within_origin
from dragoman.mcp.transports.lines import remains

_MAX_POSTS: Final = 512
_ENDPOINT_SECONDS: Final = 10.0
_GET_SECONDS: Final = 0.25
"""How long the first request waits for the GET stream, whose headers a server may hold back."""
_AFTER_CANCEL_SECONDS: Final = 5.0
_USUAL_RETRY, _LONGEST_RETRY = 0.5, 60.0
_MAX_RESUMES: Final = 5
_NOT_STREAMABLE: Final = (400, 404, 405)
_SESSION_IS_GONE: Final = re.compile("session|not initialized", re.IGNORECASE)


class Link:
    """It starts as Streamable HTTP, and becomes HTTP+SSE if the server refuses `initialize`."""

    def __init__(
        self,
        upstream: Upstream,
        site: Site,
        web: Web,
        flowing: asyncio.Event,
        on_lost: Callable[[Link, str], None],
    ) -> None:
        self._upstream, self._site, self._web = upstream, site, web
        self._flowing, self._on_lost = flowing, on_lost
        self._loop = asyncio.get_running_loop()
        self._mirror = mirror.Mirror()
        self._slots = asyncio.Semaphore(_MAX_POSTS)
        self._session: dict[str, str] = {}
        """The headers that name the session and its revision."""
        self._endpoint: URL | None = None
        """Where HTTP+SSE takes messages."""
        self._requests: dict[object, asyncio.Task[None]] = {}
        self._others: set[asyncio.Task[None]] = set()
        self._streams: set[asyncio.Task[None]] = set()
        self._opening: asyncio.Task[None] | None = None
        self._is_over = False
        self.held_bytes = 0

    def send(self, message: IrMessage, body: bytes) -> None:
        server = self._upstream.server
        if type(message) is IrRequest:
            self.held_bytes += len(body)
            task = self._requests[message.id] = self._loop.create_task(self._ask(message, body))
            task.add_done_callback(lambda _: self._forget(message.id, len(body)))
            return
        method = message.method if type(message) is IrNotification else None
        is_stateless = server is not None and server.revision.stateless
        if server is not None:
            self._session[mirror.VERSION] = server.revision.name
        if type(message) is IrNotification and method == "notifications/cancelled":
            cancelled = self._requests.get(member(json_of(message.params), "requestId"))
            if cancelled is not None:
                self._loop.call_later(
                    0 if is_stateless else _AFTER_CANCEL_SECONDS, cancelled.cancel
                )
            if is_stateless:
                return
        if method == "notifications/initialized":
            self._opening = self._spawn(self._confirm(body), self._others)
        else:
            named = {"Mcp-Method": method} if is_stateless and method else {}
            self._spawn(self._tell(body, named, self._opening), self._others)

    def disconnect(self) -> None:
        """Report nothing more."""
        self._is_over = True

    async def close(self) -> None:
        """Deliver the last notifications, and end the session."""
        try:
            if self._others:
                await asyncio.wait(self._others)
            if mirror.SESSION in self._session:
                with suppress(*FAULTS):
                    (await self._web.request("DELETE", self._site.url, self._session)).release()
        finally:
            for task in (*self._requests.values(), *self._others, *self._streams):
                task.cancel()

    def _spawn(
        self, work: Coroutine[None, None, None], group: set[asyncio.Task[None]]
    ) -> asyncio.Task[None]:
        task = self._loop.create_task(work)
        group.add(task)
        task.add_done_callback(group.discard)
        return task

    def _forget(self, id: object, size: int) -> None:
        del self._requests[id]
        self.held_bytes -= size

    def _awaits(self, id: object) -> bool:
        return not self._is_over and id in self._upstream.pending

    # Notifications and answers.

    async def _tell(
        self, body: bytes, named: dict[str, str], after: asyncio.Task[None] | None = None
    ) -> None:
        if after is not None:
            await asyncio.wait([after])
        try:
            url = self._endpoint or self._site.url
            async with await self._web.request("POST", url, self._session | named, body):
                pass
        except FAULTS as fault:
            if not self._is_over:
                self._upstream.host.observer.note(self._site.explain(fault))

    async def _confirm(self, body: bytes) -> None:
        """Requests wait for this, since a server may refuse those that overtake it."""
        await self._tell(body, {})
        if self._endpoint is None and not self._streams:
            opened = self._loop.create_future()
            self._spawn(self._follow_main_stream(opened), self._streams)
            await asyncio.wait([opened], timeout=_GET_SECONDS)
        self._opening = None

    # Requests.

    async def _ask(self, request: IrRequest, body: bytes) -> None:
        try:
            if self._opening is not None:
                await asyncio.wait([self._opening])
            await self._exchange(request, body, may_repeat=True)
        except Exception as fault:
            if not self._is_over:
                self._upstream.fail(request.id, self._site.explain(fault))

    async def _exchange(self, request: IrRequest, body: bytes, *, may_repeat: bool) -> None:
        is_stateless = frames.VERSION in frames.meta_of(json_of(request.params))
        headers = await self._mirrored(request) if is_stateless else self._session
        events = EventReader()
        async with self._slots:
            if not self._awaits(request.id):
                return
            url = self._endpoint or self._site.url
            response = await self._web.request("POST", url, headers, body)
        async with response:
            if response.status >= 300:
                error = self._error_in(response, await body_of(response))
            elif self._endpoint is not None:
                return
            else:
                if request.method == "initialize" and mirror.SESSION in response.headers:
                    self._session[mirror.SESSION] = response.headers[mirror.SESSION]
                await self._take(request, response, events, resumable=not is_stateless)
                return
        if may_repeat and await self._remedy(request, response.status, error):
            await self._exchange(request, body, may_repeat=False)
        elif not is_stateless and self._is_gone(response.status, error):
            self._on_lost(self, "the server ended the session")
        else:
            self._deliver({"jsonrpc": "2.0", "id": request.id, "error": error}, request)

    async def _mirrored(self, request: IrRequest) -> JsonDict:
        params = json_of(request.params)
        headers = mirror.spelled(mirror.standard(request.method, params))
        pending = self._upstream.pending.get(request.id)  # type: ignore[arg-type]
        if request.method == "tools/call" and pending is not None and pending.call is not None:
            found: asyncio.Future[ToolDefinition | None] = self._loop.create_future()
            self._upstream.catalog.find(
                str(member(params, "name")),
                pending.call.client,
                fulfilling(found),
            )
            if (tool := await found) is not None:
                headers |= mirror.spelled(self._mirror.arguments(tool, params))
        return headers

    def _error_in(self, response: ClientResponse, body: bytes) -> JsonDict:
        """The JSON-RPC error of a refusal, or one made from its status."""
        text = self._site.scrubbed(body.decode(errors="replace"))
        error = member(json.decode_well_formed(text), "error")
        if type(member(error, "code")) is int:
            return error  # type: ignore[no-any-return]
        said = f": {text[:200]}" if response.content_type == "text/plain" and text else ""
        message = f"{self._site.name} answered HTTP {response.status}{said}"
        return {"code": IrErrorCode.INTERNAL_ERROR, "message": message}

    async def _remedy(self, request: IrRequest, status: int, error: JsonDict) -> bool:
        """Whether a request that was refused unread can now be sent again."""
        if error["code"] == HEADER_MISMATCH and request.method == "tools/call":
            self._upstream.catalog.clear()
            return True
        is_first_greeting = request.method == "initialize" and not self._session
        may_be_old = status in _NOT_STREAMABLE and error["code"] not in STATELESS_CODES
        return is_first_greeting and may_be_old and await self._open_old_stream()

    def _is_gone(self, status: int, error: JsonDict) -> bool:
        """404 is the rule, but many servers say 400 of a session that they have forgotten."""
        has_session = mirror.SESSION in self._session or self._endpoint is not None
        says_so = status == 400 and _SESSION_IS_GONE.search(str(error.get("message"))) is not None
        return has_session and (status == 404 or says_so)

    async def _take(
        self, request: IrRequest, response: ClientResponse, events: EventReader, *, resumable: bool
    ) -> None:
        if response.content_type != EVENT_STREAM:
            await self._flowing.wait()
            self._on_data(await body_of(response), request)
        else:
            with suppress(*FAULTS[:2]):
                await self._read(response, events, request)
            if resumable:
                await self._resume(request, events)
        if self._awaits(request.id):
            raise RefusedError("the server's reply ended without an answer")

    async def _resume(self, request: IrRequest, events: EventReader) -> None:
        failures = 0
        while self._awaits(request.id) and events.last_id is not None and failures < _MAX_RESUMES:
            await asyncio.sleep(_pause(events, failures))
            failures += 1
            with suppress(*FAULTS[:2]):
                async with await self._get(events) as response:
                    if 400 <= response.status < 500:
                        return
                    if _is_stream(response):
                        failures = 0
                        await self._read(response, events, request, until_answered=True)

    # Streams.

    async def _get(self, events: EventReader) -> ClientResponse:
        resuming = {} if events.last_id is None else {"Last-Event-ID": events.last_id}
        headers = {**self._session, **resuming, "Accept": EVENT_STREAM}
        return await self._web.request("GET", self._site.url, headers)

    async def _read(
        self,
        response: ClientResponse,
        events: EventReader,
        request: IrRequest | None,
        *,
        until_answered: bool = False,
    ) -> None:
        events.restart()
        while chunk := await response.content.readany():
            for name, data in events.feed(chunk):
                if name == b"message":
                    self._on_data(data, request)
            if (
                request is not None
                and not self._awaits(request.id)
                and not response.content.at_eof()
            ):
                # A server should end the stream now. If it does, the connection is used again.
                self._loop.call_later(
                    0 if until_answered else _AFTER_CANCEL_SECONDS, response.close
                )
            await self._flowing.wait()

    async def _follow_main_stream(self, opened: asyncio.Future[None]) -> None:
        events, failures, has_worked = EventReader(), 0, False
        while not self._is_over:
            failures += 1
            with suppress(*FAULTS):
                async with await self._get(events) as response:
                    if not opened.done():
                        opened.set_result(None)
                    if _is_stream(response):
                        failures, has_worked = 0, True
                        await self._read(response, events, None)
                    elif not has_worked and response.status < 500:
                        return
                    elif self._is_gone(
                        response.status, self._error_in(response, await body_of(response))
                    ):
                        self._on_lost(self, "the server ended the session")
                    else:
                        events.last_id = None
            await asyncio.sleep(_pause(events, failures))

    async def _open_old_stream(self) -> bool:
        named: asyncio.Future[None] = self._loop.create_future()
        stream = self._spawn(self._follow_old_stream(named), self._streams)
        await asyncio.wait(
            [named, stream], timeout=_ENDPOINT_SECONDS, return_when="FIRST_COMPLETED"
        )
        if not named.done():
            stream.cancel()
            return False
        named.result()
        return True

    async def _follow_old_stream(self, named: asyncio.Future[None]) -> None:
        events = EventReader()
        try:
            async with await self._get(events) as response:
                while _is_stream(response) and (chunk := await response.content.readany()):
                    for name, data in events.feed(chunk):
                        if name == b"message":
                            self._on_data(data, None)
                        elif name == b"endpoint" and not named.done():
                            self._endpoint = within_origin(response.url, data.decode().strip())
                            named.set_result(None)
                    await self._flowing.wait()
        except FAULTS as fault:
            if not named.done():
                named.set_exception(fault)
        if self._endpoint is not None:
            self._on_lost(self, "the server ended its stream")

    def _on_data(self, data: bytes, request: IrRequest | None) -> None:
        try:
            self._deliver(json.decode(data.removeprefix(BOM_UTF8)), request)
        except (JsonError, EnvelopeError) as error:
            id, is_answer = remains(data)
            if is_answer and not self._is_over:
                self._upstream.fail(id, f"the server's answer is malformed: {error}")
            elif data:
                self._upstream.host.observer.note(f"the server sent no message: {error}")

    def _deliver(self, wire: Json, request: IrRequest | None) -> None:
        if self._is_over:
            return
        if request is not None and member(wire, "error") is not None:
            wire["id"] = request.id
        elif request is not None and request.method == "tools/list":
            self._hide_unusable_tools(member(wire, "result"))
        self._upstream.receive(wire, request and request.id)  # type: ignore[arg-type]

    def _hide_unusable_tools(self, result: Json) -> None:
        server, tools = self._upstream.server, member(result, "tools")
        if server is not None and server.revision.stateless and type(tools) is list:
            result["tools"] = []
            for tool in tools:
                if mirror.marks_of(member(tool, "inputSchema")) is None:
                    self._upstream.host.report(r.HIDE_TOOL, str(member(tool, "name")))
                else:
                    result["tools"].append(tool)


def _is_stream(response: ClientResponse) -> bool:
    return response.status == 200 and response.content_type == EVENT_STREAM


def _pause(events: EventReader, failures: int) -> float:
    usual = _USUAL_RETRY if events.retry is None else events.retry
    backoff = min(_USUAL_RETRY * 2 ** min(failures, 16), _LONGEST_RETRY) if failures else 0.01
    return float(max(usual, backoff))
