"""The server's tool definitions, for the calls that cannot be forwarded without theirs."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Final, TypeAlias

from dragoman.errors import RefusedError
from dragoman.ir.json import JsonDict
from dragoman.ir.offerings import ToolList
from dragoman.ir.rpc import IrResult
from dragoman.ir.tool import ToolDefinition
from dragoman.mcp.bridge.messages import json_of
from dragoman.mcp.bridge.profiles import ClientProfile
from dragoman.mcp.bridge.requests import OpenRequests, PendingRequest
from dragoman.mcp.bridge.runtime import Answer, Runtime, Timer
from dragoman.mcp.methods import lift_result

OnFound: TypeAlias = Callable[[ToolDefinition | None], None]
SendRequest: TypeAlias = Callable[[str, JsonDict | None, ClientProfile, PendingRequest], int]

_FETCH_SECONDS: Final = 10.0
_MAX_TOOLS: Final = 100_000


class ToolCatalog:
    """Learns from the lists that pass through, and fetches every page if a tool is unknown."""

    def __init__(self, runtime: Runtime, requests: OpenRequests, send: SendRequest) -> None:
        self._runtime, self._requests, self._send = runtime, requests, send
        self._tools: dict[str, ToolDefinition] = {}
        self._waiting: list[tuple[str, OnFound]] = []
        self._fetch_id: int | None = None
        self._timer: Timer | None = None
        self._is_used = False

    def find(self, name: str, client: ClientProfile, on_found: OnFound) -> None:
        """Give `on_found` the tool's definition, now or later, or None if it is not listed."""
        self._is_used = True
        if name in self._tools:
            on_found(self._tools[name])
            return
        self._waiting.append((name, on_found))
        if self._timer is None:
            self._timer = self._runtime.call_later(_FETCH_SECONDS, self._end_fetch)
            self._fetch_page(None, client)

    def learn(self, page: ToolList) -> None:
        if len(self._tools) > _MAX_TOOLS:
            self.clear()
        self._tools.update((t.name, t) for t in page.tools if isinstance(t, ToolDefinition))

    def learn_from_relayed(self, answer: Answer) -> None:
        """Decoding a relayed list is extra work, so it is done only once definitions are needed."""
        if self._is_used and (page := _page_in(answer)) is not None:
            self.learn(page)

    def clear(self) -> None:
        self._tools.clear()

    def _fetch_page(self, cursor: str | None, client: ClientProfile) -> None:
        def on_answer(answer: Answer) -> None:
            page = _page_in(answer)
            if page is not None:
                self.learn(page)
            if page is not None and page.next_cursor not in (None, cursor):
                self._fetch_page(page.next_cursor, client)
            else:
                self._end_fetch()

        params = None if cursor is None else {"cursor": cursor}
        with suppress(RefusedError):  # The timer ends the wait.
            self._fetch_id = self._send("tools/list", params, client, PendingRequest(on_answer))

    def _end_fetch(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._fetch_id is not None:
            self._requests.cancel(self._fetch_id)
        waiting, self._waiting, self._timer, self._fetch_id = self._waiting, [], None, None
        for name, on_found in waiting:
            on_found(self._tools.get(name))


def _page_in(answer: Answer) -> ToolList | None:
    page = lift_result("tools/list", json_of(answer.result)) if type(answer) is IrResult else None
    return page if isinstance(page, ToolList) else None
