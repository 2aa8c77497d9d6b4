"""Zstandard, in which Codex may keep a rollout and the handoff archive keeps its copies."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import IO, Final

from dragoman.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["MAX_UNPACKED_BYTES", "packed", "unpacked", "zstd"]

MAX_UNPACKED_BYTES: Final = 16 << 30

# On transcripts this packs as tightly as the default level, in three quarters of the time.
_PACKING: Final[dict[int, int]] = {
    zstd.CompressionParameter.compression_level: 2,
    zstd.CompressionParameter.window_log: 22,
    zstd.CompressionParameter.checksum_flag: 1,
}


def packed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zstd.ZstdCompressor(options=_PACKING)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()


def unpacked(file: IO[bytes], name: str) -> Iterator[bytes]:
    try:
        with zstd.ZstdFile(file) as reader:
            while chunk := reader.read(1 << 18):
                if reader.tell() > MAX_UNPACKED_BYTES:
                    raise InputError(f"{name} unpacks to over the limit of 16 GiB")
                yield chunk
    except (zstd.ZstdError, EOFError) as error:
        raise InputError(f"{name} is a damaged zstd file: {error}") from None
