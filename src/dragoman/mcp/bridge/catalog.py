"""The server's tools, for the calls that cannot be translated without their definition."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Final

from dragoman.errors import RefusedError
from dragoman.ir.offerings import ToolList
from dragoman.ir.rpc import Body, IrResult
from dragoman.ir.tool import ToolDefinition
from dragoman.mcp.bridge.messages import json_of
from dragoman.mcp.bridge.peers import ClientProfile
from dragoman.mcp.bridge.ports import Answer, Timer
from dragoman.mcp.methods import lift_result

if TYPE_CHECKING:
    from dragoman.mcp.bridge.upstream import Upstream

Found = Callable[[ToolDefinition | None], None]

_PATIENCE: Final = 10.0
_MAX_TOOLS: Final = 100_000


def _page_in(answer: Answer) -> Body:
    return lift_result("tools/list", json_of(answer.result) if type(answer) is IrResult else None)


class Catalog:
    """Learns from the lists that pass through, and fetches every page if a tool is unknown."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._tools: dict[str, ToolDefinition] = {}
        self._waiting: list[tuple[str, Found]] = []
        self._fetch: int | None = None
        self._timer: Timer | None = None
        self._is_used = False

    def learn(self, page: ToolList) -> None:
        if len(self._tools) > _MAX_TOOLS:
            self.clear()
        self._tools.update((t.name, t) for t in page.tools if isinstance(t, ToolDefinition))

    def overhear(self, answer: Answer) -> None:
        """Learn from a list that is only relayed, if definitions have been of use here."""
        if self._is_used and isinstance(page := _page_in(answer), ToolList):
            self.learn(page)

    def clear(self) -> None:
        self._tools.clear()

    def find(self, name: str, client: ClientProfile, then: Found) -> None:
        self._is_used = True
        if name in self._tools:
            then(self._tools[name])
            return
        self._waiting.append((name, then))
        if self._timer is None:
            self._timer = self._upstream.host.later(_PATIENCE, self._finish)
            self._fetch_page(None, client)

    def _fetch_page(self, cursor: str | None, client: ClientProfile) -> None:
        def fetched(answer: Answer) -> None:
            page = _page_in(answer)
            if isinstance(page, ToolList):
                self.learn(page)
            if isinstance(page, ToolList) and page.next_cursor not in (None, cursor):
                self._fetch_page(page.next_cursor, client)
            else:
                self._finish()

        params = self._upstream.framed(None if cursor is None else {"cursor": cursor}, client)
        with suppress(RefusedError):
            self._fetch = self._upstream.request("tools/list", params, fetched)

    def _finish(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._fetch is not None:
            self._upstream.cancel(self._fetch)
        waiting, self._waiting, self._timer, self._fetch = self._waiting, [], None, None
        for name, then in waiting:
            then(self._tools.get(name))
