"""One HTTP request and its response, over ASGI."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, MutableMapping, Sequence
from types import MappingProxyType
from typing import Any, Final, TypeAlias

Scope: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Scope]]
Send: TypeAlias = Callable[[Scope], Awaitable[None]]
AsgiApp: TypeAlias = Callable[[Scope, Receive, Send], Awaitable[None]]

Headers: TypeAlias = Mapping[bytes, bytes]
"""A request's headers, with their names in lower case."""
HeaderList: TypeAlias = Sequence[tuple[bytes, bytes]]
"""A response's headers."""

NO_HEADERS: Final[Headers] = MappingProxyType({})
HEADER_NAME: Final = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")

_JSON: Final = (b"content-type", b"application/json")
_EVENT_STREAM: Final = (
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
)
_CLOSE_CONNECTION: Final = ((b"connection", b"close"),)


class HttpError(Exception):
    """Ends a request with an error status. The app writes the message in its protocol's form."""

    def __init__(self, status: int, message: str, headers: HeaderList = ()) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers


class HeaderView(Mapping[str, str]):
    """A request's headers as read-only text, whose names may be given in any case."""

    def __init__(self, headers: Headers) -> None:
        self._headers = {k.decode("latin-1"): v.decode("latin-1") for k, v in headers.items()}

    def __getitem__(self, name: str) -> str:
        return self._headers[name.lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._headers)

    def __len__(self) -> int:
        return len(self._headers)


class Request:
    """Reads one request, and writes its response: whole, or as a stream of events."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.scope, self._receive, self._send = scope, receive, send
        self.headers: Headers = _joined(scope["headers"])
        self.response_headers: HeaderList = ()
        """Added to whichever response the request gets."""

    def accepts_events(self) -> bool:
        accepted = self.headers.get(b"accept", b"*/*")
        return b"text/event-stream" in accepted or b"/*" in accepted

    async def body(self, max_bytes: int, seconds: float) -> bytes:
        """Raises `HttpError` for a body that is too large, too slow or cut off."""
        declared = self.headers.get(b"content-length", b"")
        declared_bytes = float(declared) if declared.isdigit() else 0
        parts, read_bytes = [], 0
        try:
            async with asyncio.timeout(seconds):
                while max(declared_bytes, read_bytes) <= max_bytes:
                    message = await self._receive()
                    if message["type"] != "http.request":
                        raise HttpError(400, "the body was cut off")
                    parts.append(message.get("body", b""))
                    read_bytes += len(parts[-1])
                    if not message.get("more_body") and read_bytes <= max_bytes:
                        return b"".join(parts)
        except TimeoutError:
            raise HttpError(408, f"the body took over {seconds:g} s", _CLOSE_CONNECTION) from None
        raise HttpError(413, f"the body is over the limit of {max_bytes} bytes")

    async def wait_for_disconnect(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def respond(self, status: int, body: bytes = b"", headers: HeaderList = ()) -> None:
        """Write the whole response. A body is JSON."""
        length = (b"content-length", b"%d" % len(body))
        await self._start(status, (_JSON, length, *headers) if body else (length, *headers))
        await self._send({"type": "http.response.body", "body": body})

    async def start_events(self) -> None:
        """Begin a response of server-sent events, which `write` continues."""
        await self._start(200, _EVENT_STREAM)

    def write(self, data: bytes, *, more: bool = True) -> Awaitable[None]:
        return self._send({"type": "http.response.body", "body": data, "more_body": more})

    def _start(self, status: int, headers: HeaderList) -> Awaitable[None]:
        start = {"type": "http.response.start", "status": status}
        return self._send({**start, "headers": [*headers, *self.response_headers]})


def _joined(pairs: HeaderList) -> Headers:
    """Headers by name, with the values of a repeated one joined.

    A proxy may go by the first of two values and a server by the last. Joined, they match no check.
    """
    headers = dict(pairs)
    if len(headers) < len(pairs):
        headers.clear()
        for name, value in pairs:
            headers[name] = b"%b, %b" % (headers[name], value) if name in headers else value
    return headers
