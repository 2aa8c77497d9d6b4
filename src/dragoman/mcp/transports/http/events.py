"""Server-sent events, with the ids and names that MCP gives a meaning."""

from __future__ import annotations

from codecs import BOM_UTF8
from typing import Final

from dragoman.errors import InputError

EVENT_STREAM: Final = "text/event-stream"
MAX_EVENT_BYTES: Final = 128 << 20
KEEP_ALIVE: Final = b": keep-alive\n\n"


def event(data: bytes, id: bytes | None = None, name: bytes = b"message") -> bytes:
    """`data` is one line."""
    return b"%bevent: %b\ndata: %b\n\n" % (b"" if id is None else b"id: %b\n" % id, name, data)


class EventReader:
    """Takes a stream's bytes, cut anywhere. `last_id` and `retry` outlast one connection."""

    def __init__(self) -> None:
        self.last_id: str | None = None
        self.retry: float | None = None
        """The seconds to wait before resuming, if the server named them."""
        self.restart()

    def restart(self) -> None:
        """Forget an event that was cut off."""
        self._pieces: list[bytes] = []
        self._data: list[bytes] = []
        self._name, self._id, self._held = b"", self.last_id, 0
        self._after_return = False

    def feed(self, chunk: bytes) -> list[tuple[bytes, bytes]]:
        """The name and data of each event that is now whole and not empty."""
        lines = chunk.removeprefix(b"\n" if self._after_return else b"").splitlines(keepends=True)
        self._after_return = chunk.endswith(b"\r")
        events = []
        for line in lines:
            self._held += len(line)
            self._pieces.append(line)
            if line.endswith((b"\n", b"\r")):
                whole, self._pieces = b"".join(self._pieces).rstrip(b"\r\n"), []
                if whole:
                    self._take(whole)
                    continue
                if (data := b"\n".join(self._data)) and not data.isspace():
                    events.append((self._name or b"message", data))
                self.last_id, self._name, self._data, self._held = self._id, b"", [], 0
        if self._held > MAX_EVENT_BYTES:
            raise InputError(f"an event is over the limit of {MAX_EVENT_BYTES >> 20} MiB")
        return events

    def _take(self, line: bytes) -> None:
        field, _, value = line.partition(b":")
        field, value = field.removeprefix(BOM_UTF8), value.removeprefix(b" ")
        if field == b"data":
            self._data.append(value)
        elif field == b"event":
            self._name = value
        elif field == b"id" and b"\0" not in value:
            self._id = value.decode(errors="replace") or None
        elif field == b"retry" and value.isdigit():
            self.retry = float(value) / 1000
