"""The bridge's way to handlers in its own process."""

from __future__ import annotations

import asyncio

from dragoman.ir.json import JsonDict
from dragoman.ir.payload import IrParams
from dragoman.ir.rpc import IrError, IrMessage, IrNotification, IrRequest, IrResult
from dragoman.lowering.policy import LowerError
from dragoman.mcp.bridge.messages import json_of, member
from dragoman.mcp.bridge.peers import ServerProfile
from dragoman.mcp.bridge.ports import Answer, Host
from dragoman.mcp.bridge.upstream import Upstream
from dragoman.mcp.errors import McpError, ToolError
from dragoman.mcp.fitting import fit
from dragoman.mcp.methods import lift_params, spell
from dragoman.mcp.observer import LOGGER
from dragoman.mcp.server.registry import Registry


class Resident:
    """An `Upstream`, and its port. Each request is a task. While open, it is in `residents`."""

    has_streams = True

    def __init__(
        self, host: Host, profile: ServerProfile, registry: Registry, residents: set[Resident]
    ) -> None:
        self.upstream = Upstream(host, self)
        self.upstream.assume(profile)
        self._registry, self._residents = registry, residents
        self._lowering = host.lowerings[profile.revision.name]
        self._loop = asyncio.get_running_loop()
        self._running: dict[object, asyncio.Task[None]] = {}
        self._flowing = asyncio.Event()
        self._flowing.set()
        residents.add(self)

    def start(self) -> None:
        """It never stops."""

    def has_read(self) -> bool:
        return True

    def keeps_session(self) -> bool:
        return True

    def pause(self) -> None:
        self._flowing.clear()

    def resume(self) -> None:
        self._flowing.set()

    def send(self, message: IrMessage) -> None:
        if type(message) is IrRequest:
            self._running[message.id] = self._loop.create_task(self._serve(message))
        elif type(message) is IrNotification and message.method == "notifications/cancelled":
            task = self._running.pop(member(json_of(message.params), "requestId"), None)
            if task is not None:
                task.cancel()

    def announce(self, change: JsonDict) -> None:
        """From any thread."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self.upstream.receive, change)

    async def close(self) -> None:
        self._residents.discard(self)
        while self._running:
            self._running.popitem()[1].cancel()

    async def _serve(self, request: IrRequest) -> None:
        id, pending = request.id, self.upstream.pending.get(request.id)
        answer: Answer
        try:
            if not self._flowing.is_set():
                await self._flowing.wait()
            params = lift_params(request.method, json_of(request.params) or {})
            call = None if pending is None else pending.call
            result = await self._registry.answer(request.method, params, call)
            answer = IrResult(id, IrParams(spell(fit(result, self._lowering, "/result"))))
        except McpError as error:
            answer = error.as_answer(id)
        except (ToolError, LowerError) as error:
            answer = IrError(id, message=str(error))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if id not in self._running:
                raise
            LOGGER.exception("%s failed", request.method)
            answer = IrError(id, message=f"the server failed with {type(error).__name__}")
        self._running.pop(id, None)
        self.upstream.settle(answer)
