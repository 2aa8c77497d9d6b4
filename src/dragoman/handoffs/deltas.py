"""Storing a file as its differences from an earlier one.

A conversation that comes back differs from its earlier self in every line, since each names the
session's new id. So no run of lines repeats exactly, but zstd finds the stretches that do when it
is given the earlier file as a prefix (`zstd --patch-from`).

To bound the memory, both files are cut into blocks, and a block is compared only with the block of
the same number. A delta holds one zstd frame for each block, after its length in four bytes.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Final

from dragoman.files import in_blocks
from dragoman.wire.zstd import zstd

BLOCK_BYTES: Final = 8 << 20

_LENGTH_BYTES: Final = 4
_SHORTEST_PREFIX: Final = 8
_OPTIONS: Final[dict[int, int]] = {
    zstd.CompressionParameter.enable_long_distance_matching: 1,
    zstd.CompressionParameter.window_log: (2 * BLOCK_BYTES - 1).bit_length(),
}


def delta_between(base_blocks: Iterator[bytes], chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The delta that turns the base into the content of `chunks`. It reads the base to its end."""
    for block in in_blocks(chunks, BLOCK_BYTES):
        prefix = _as_prefix(next(base_blocks, b""))
        frame = zstd.compress(block, options=_OPTIONS, zstd_dict=prefix)
        yield len(frame).to_bytes(_LENGTH_BYTES) + frame
    for _ in base_blocks:
        pass


def rebuilt_blocks(whole: IO[bytes], deltas: Sequence[IO[bytes]]) -> Iterator[bytes]:
    """The blocks of a zstd file, with each delta applied in turn.

    Damage gives `ZstdError`, `EOFError`, or wrong content, so the caller verifies the result.
    """
    with zstd.ZstdFile(whole) as reader:
        while True:
            block = reader.read(BLOCK_BYTES)
            for delta in deltas:
                block = _next_block(delta, block)
            if not block:
                return
            yield block


def _next_block(delta: IO[bytes], base_block: bytes) -> bytes:
    length = int.from_bytes(delta.read(_LENGTH_BYTES))
    frame = delta.read(min(length, 2 * BLOCK_BYTES))
    return zstd.ZstdDecompressor(_as_prefix(base_block)).decompress(frame, BLOCK_BYTES)


def _as_prefix(block: bytes) -> tuple[zstd.ZstdDict, int] | None:
    return zstd.ZstdDict(block, is_raw=True).as_prefix if len(block) >= _SHORTEST_PREFIX else None
