"""One HTTP request and its reply, over ASGI."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping, Sequence
from typing import Any, Final, TypeAlias

from dragoman.ir.rpc import IrErrorCode

Scope: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Scope]]
Send: TypeAlias = Callable[[Scope], Awaitable[None]]
HeaderList: TypeAlias = Sequence[tuple[bytes, bytes]]

_JSON: Final = (b"content-type", b"application/json")
_EVENTS: Final = (
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
)
_CLOSING: Final = ((b"connection", b"close"),)


class Refusal(Exception):
    """Ends a request with an HTTP error, whose body is a JSON-RPC one."""

    def __init__(
        self,
        status: int,
        text: str,
        code: int = IrErrorCode.INVALID_REQUEST,
        headers: HeaderList = (),
    ) -> None:
        super().__init__(text)
        self.status, self.code, self.headers = status, code, headers


class Request:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.scope, self._receive, self._send = scope, receive, send
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.added: HeaderList = ()
        """Headers for whichever reply it gets."""
        if len(self.headers) < len(scope["headers"]):
            # A router may read one of two, and the server the other. Joined, they match nothing.
            self.headers = {}
            for name, value in scope["headers"]:
                self.headers[name] = b", ".join(filter(None, (self.headers.get(name), value)))

    def takes_events(self) -> bool:
        accepted = self.headers.get(b"accept", b"*/*")
        return b"text/event-stream" in accepted or b"/*" in accepted

    async def body(self, limit: int, seconds: float) -> bytes:
        """Raises `Refusal` for one that is too large, too slow or cut off."""
        declared = self.headers.get(b"content-length", b"")
        size, parts = float(declared) if declared.isdigit() else 0, []
        deadline, read = asyncio.get_running_loop().time() + seconds, 0
        try:
            async with asyncio.timeout_at(deadline):
                while max(size, read) <= limit:
                    message = await self._receive()
                    if message["type"] != "http.request":
                        raise Refusal(400, "the body was cut off")
                    parts.append(message.get("body", b""))
                    read += len(parts[-1])
                    if not message.get("more_body") and read <= limit:
                        return b"".join(parts)
        except TimeoutError:
            raise Refusal(408, f"the body took over {seconds:g} s", headers=_CLOSING) from None
        raise Refusal(413, f"the body is over the limit of {limit} bytes")

    async def hang_up(self) -> None:
        """Returns once the client has gone."""
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def reply(self, status: int, body: bytes = b"", headers: HeaderList = ()) -> None:
        sized = (b"content-length", b"%d" % len(body))
        await self._start(status, (_JSON, sized, *headers) if body else (sized, *headers))
        await self._send({"type": "http.response.body", "body": body})

    async def open_events(self) -> None:
        await self._start(200, _EVENTS)

    def write(self, data: bytes, *, more: bool = True) -> Awaitable[None]:
        return self._send({"type": "http.response.body", "body": data, "more_body": more})

    def _start(self, status: int, headers: HeaderList) -> Awaitable[None]:
        start = {"type": "http.response.start", "status": status}
        return self._send({**start, "headers": [*headers, *self.added]})
