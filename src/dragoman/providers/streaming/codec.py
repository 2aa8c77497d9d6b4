"""What an API declares about its streams."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dragoman.http.sse import EVENT_STREAM
from dragoman.providers.streaming.framing import Framing, events_or_objects
from dragoman.providers.streaming.reader import Reader
from dragoman.providers.streaming.writer import Writer


class StreamCodec(NamedTuple):
    """`framing` takes a stream's first bytes, and gives None if it needs more of them.

    `content_type` is that of the streams that `writer` writes.
    """

    reader: type[Reader]
    writer: type[Writer]
    framing: Callable[[bytes], Framing | None] = events_or_objects
    content_type: str = EVENT_STREAM
