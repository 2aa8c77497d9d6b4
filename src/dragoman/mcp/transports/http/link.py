"""One connection to a server's URL: a session of either kind, or stateless requests."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from aiohttp import ClientResponse
from yarl import URL

from dragoman.http.client import (
    CONNECTION_ERRORS,
    REQUEST_ERRORS,
    is_event_stream,
    resolve_in_origin,
)
from dragoman.http.sse import EVENT_STREAM, EventReader
from dragoman.ir.json import JsonDict
from dragoman.ir.rpc import IrErrorCode, IrMessage, IrNotification, IrRequest
from dragoman.ir.tool import ToolDefinition
from dragoman.mcp import frames
from dragoman.mcp.bridge.call import Call
from dragoman.mcp.bridge.messages import json_of, member
from dragoman.mcp.bridge.upstream import Upstream
from dragoman.mcp.errors import HEADER_MISMATCH, STATELESS_CODES
from dragoman.mcp.transports.far import fulfilling, spawn
from dragoman.mcp.transports.http import mirror
from dragoman.mcp.transports.http.replies import Replies
from dragoman.mcp.transports.http.signed_in import SignedInClient

_MAX_POSTS: Final = 512
_ENDPOINT_SECONDS: Final = 10.0
_GET_SECONDS: Final = 0.25
"""How long the first request waits for the GET stream, whose headers a server may hold back."""
_AFTER_CANCEL_SECONDS: Final = 5.0
_USUAL_RETRY, _LONGEST_RETRY = 0.5, 60.0
_MAX_RESUMES: Final = 3
_NOT_STREAMABLE: Final = (400, 404, 405)
_ENDED: Final = "the server ended the session"
_SESSION_IS_GONE: Final = re.compile("session|not initialized", re.IGNORECASE)


class Link:
    """It starts as Streamable HTTP, and becomes HTTP+SSE if the server refuses `initialize`."""

    def __init__(
        self,
        upstream: Upstream,
        web: SignedInClient,
        flowing: asyncio.Event,
        on_lost: Callable[[Link, str], None],
    ) -> None:
        self._upstream, self._site, self._web = upstream, web.endpoint, web
        self._replies, self._on_lost = Replies(upstream, web, flowing), on_lost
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
        self.held_bytes = 0

    @property
    def has_session(self) -> bool:
        return mirror.SESSION in self._session or self._endpoint is not None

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
            self._opening = spawn(self._confirm(body), self._others)
        else:
            named = {"Mcp-Method": method} if is_stateless and method else {}
            spawn(self._tell(body, named, self._opening), self._others)

    def disconnect(self) -> None:
        """Report nothing more."""
        self._replies.is_muted = True

    async def close(self) -> None:
        """Deliver the last notifications, and end the session."""
        try:
            if self._others:
                await asyncio.wait(self._others)
            if mirror.SESSION in self._session:
                with suppress(*REQUEST_ERRORS):
                    (await self._web.request("DELETE", self._site.url, self._session)).release()
        finally:
            for task in (*self._requests.values(), *self._others, *self._streams):
                task.cancel()

    def _forget(self, id: object, size: int) -> None:
        del self._requests[id]
        self.held_bytes -= size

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
        except REQUEST_ERRORS as fault:
            self._replies.note(self._site.explain(fault))

    async def _confirm(self, body: bytes) -> None:
        """Requests wait for this, since a server may refuse those that overtake it."""
        await self._tell(body, {})
        if self._endpoint is None and not self._streams:
            opened = self._loop.create_future()
            spawn(self._follow_main_stream(fulfilling(opened)), self._streams)
            await asyncio.wait([opened], timeout=_GET_SECONDS)
        self._opening = None

    # Requests.

    async def _ask(self, request: IrRequest, body: bytes) -> None:
        try:
            if self._opening is not None:
                await asyncio.wait([self._opening])
            refusal = await self._post(request, body)
            if refusal is not None and await self._remedy(request, *refusal):
                refusal = await self._post(request, body)
        except Exception as fault:
            self._replies.fail(request.id, self._site.explain(fault))
            return
        if refusal is None or not self._replies.awaits(request):
            return
        if not self._is_gone(*refusal):
            self._replies.deliver({"jsonrpc": "2.0", "error": refusal[1]}, request)
            return
        if (call := self._call_of(request)) is not None:
            call.start_over()
        self._on_lost(self, _ENDED)

    def _call_of(self, request: IrRequest) -> Call | None:
        pending = self._upstream.pending.get(request.id)
        return None if pending is None else pending.call

    async def _post(self, request: IrRequest, body: bytes) -> tuple[int, JsonDict] | None:
        """Send a request and hand on its answer, or give the status and error that refused it."""
        is_stateless = frames.VERSION in frames.meta_of(json_of(request.params))
        headers = await self._mirrored(request) if is_stateless else self._session
        async with self._slots:
            if not self._replies.awaits(request):
                return None
            response = await self._web.request(
                "POST", self._endpoint or self._site.url, headers, body
            )
        async with response:
            if response.status >= 300:
                return response.status, await self._replies.error_in(response)
            if self._endpoint is not None:
                return None
            if request.method == "initialize" and mirror.SESSION in response.headers:
                self._session[mirror.SESSION] = response.headers[mirror.SESSION]
            if is_event_stream(response):
                await self._replies.read_events(response, events := EventReader(), request)
                if not is_stateless:
                    await self._resume(request, events)
            else:
                await self._replies.read_body(response, request)
        self._replies.fail(request.id, "the server's reply ended without an answer")
        return None

    async def _mirrored(self, request: IrRequest) -> JsonDict:
        params = json_of(request.params)
        headers = mirror.spelled(mirror.standard(request.method, params))
        if request.method == "tools/call" and (call := self._call_of(request)) is not None:
            found: asyncio.Future[ToolDefinition | None] = self._loop.create_future()
            name = str(member(params, "name"))
            self._upstream.catalog.find(name, call.client, fulfilling(found))
            if (tool := await found) is not None:
                headers |= mirror.spelled(self._mirror.arguments(tool, params))
        return headers

    async def _remedy(self, request: IrRequest, status: int, error: JsonDict) -> bool:
        """Whether a request that was refused unread can now be sent again."""
        if (status, error["code"], request.method) == (400, HEADER_MISMATCH, "tools/call"):
            self._upstream.catalog.clear()
            return True
        is_first_greeting = request.method == "initialize" and not (self._session or self._endpoint)
        may_be_old = status in _NOT_STREAMABLE and error["code"] not in STATELESS_CODES
        return is_first_greeting and may_be_old and await self._open_old_stream()

    def _is_gone(self, status: int, error: JsonDict) -> bool:
        """404 is the rule, but many servers say 400 of a session that they have forgotten."""
        says_so = status == 400 and _SESSION_IS_GONE.search(str(error.get("message"))) is not None
        is_unknown = status == 404 and error["code"] != IrErrorCode.METHOD_NOT_FOUND
        return self.has_session and (is_unknown or says_so)

    # Streams.

    async def _get(self, events: EventReader) -> ClientResponse:
        resuming = {} if events.last_id is None else {"Last-Event-ID": events.last_id}
        headers = {**self._session, **resuming, "Accept": EVENT_STREAM}
        return await self._web.request("GET", self._site.url, headers)

    async def _resume(self, request: IrRequest, events: EventReader) -> None:
        failures = 0
        while self._replies.awaits(request) and events.last_id and failures < _MAX_RESUMES:
            await asyncio.sleep(_pause(events, failures))
            failures += 1
            with suppress(*CONNECTION_ERRORS):
                async with await self._get(events) as response:
                    if 400 <= response.status < 500:
                        return
                    if is_event_stream(response):
                        failures = 0
                        await self._replies.read_events(response, events, request)

    async def _follow_main_stream(self, on_reply: Callable[[None], None]) -> None:
        events, failures, has_worked = EventReader(), 0, False
        while True:
            failures += 1
            with suppress(*REQUEST_ERRORS):
                async with await self._get(events) as response:
                    on_reply(None)
                    if is_event_stream(response):
                        failures, has_worked = 0, True
                        await self._replies.read_events(response, events)
                    elif response.status < 500:
                        error, events.last_id = await self._replies.error_in(response), None
                        if not has_worked:
                            return
                        if self._is_gone(response.status, error):
                            self._on_lost(self, _ENDED)
                            return
            await asyncio.sleep(_pause(events, failures))

    async def _open_old_stream(self) -> bool:
        named: asyncio.Future[str | None] = self._loop.create_future()
        stream = spawn(self._follow_old_stream(fulfilling(named)), self._streams)
        try:
            with suppress(TimeoutError):
                if reference := await asyncio.wait_for(named, _ENDPOINT_SECONDS):
                    self._endpoint = resolve_in_origin(self._site.url, reference)
        finally:
            if self._endpoint is None:
                stream.cancel()
        return self._endpoint is not None

    async def _follow_old_stream(self, on_endpoint: Callable[[str | None], None]) -> None:
        with suppress(*REQUEST_ERRORS):
            async with await self._get(events := EventReader()) as response:
                if is_event_stream(response):
                    await self._replies.read_events(response, events, None, on_endpoint)
        on_endpoint(None)
        if self._endpoint is not None:
            self._on_lost(self, "the server ended its stream")


def _pause(events: EventReader, failures: int) -> float:
    usual = _USUAL_RETRY if events.retry_seconds is None else events.retry_seconds
    backoff = min(_USUAL_RETRY * 2 ** min(failures, 16), _LONGEST_RETRY) if failures else 0.01
    return float(max(usual, backoff))
