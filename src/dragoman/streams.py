"""`assemble` and `convert_stream`, and their twins for asynchronous code."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from typing import Final

from dragoman.api import api_codec
from dragoman.ir.response import Response
from dragoman.lowering.lowering import DEFAULT_POLICY, Lowering
from dragoman.lowering.names import Renames
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.report import TranslationReport
from dragoman.providers.relay import Assembly, Relay

_WHOLE: Final = (bytes, bytearray, memoryview, str)


def assemble(format: str, chunks: Iterable[object]) -> Response:
    """The response that a stream holds. Its chunks are bytes, text, or an SDK's events.

    If the stream broke off, the response has what arrived, and is `cut`.
    """
    assembly = Assembly(api_codec(format))
    for chunk in _each(chunks):
        assembly.skip(chunk)
    return assembly.finish()


async def assemble_async(format: str, chunks: AsyncIterable[object]) -> Response:
    assembly = Assembly(api_codec(format))
    async for chunk in chunks:
        assembly.skip(chunk)
    return assembly.finish()


class _Converted:
    def __init__(self, relay: Relay) -> None:
        self._relay = relay

    @property
    def report(self) -> TranslationReport:
        """Complete once the stream has ended. Its paths point into the assembled response."""
        return self._relay.lowering.report

    @property
    def response(self) -> Response | None:
        """What the source stream held, once it has ended."""
        return self._relay.response


class ConvertedStream(_Converted, Iterator[bytes]):
    def __init__(self, relay: Relay, chunks: Iterable[object]) -> None:
        super().__init__(relay)
        self._output = self._run(chunks)

    def _run(self, chunks: Iterable[object]) -> Iterator[bytes]:
        for chunk in _each(chunks):
            yield from self._relay.feed(chunk)
        yield from self._relay.close()

    def __next__(self) -> bytes:
        return next(self._output)


class AsyncConvertedStream(_Converted, AsyncIterator[bytes]):
    def __init__(self, relay: Relay, chunks: AsyncIterable[object]) -> None:
        super().__init__(relay)
        self._output = self._run(chunks)

    async def _run(self, chunks: AsyncIterable[object]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            for event in self._relay.feed(chunk):
                yield event
        for event in self._relay.close():
            yield event

    async def __anext__(self) -> bytes:
        return await anext(self._output)


def convert_stream(
    chunks: Iterable[object],
    *,
    source: str,
    target: str,
    policy: DegradePolicy = DEFAULT_POLICY,
    model: str | None = None,
    restore: Renames | None = None,
) -> ConvertedStream:
    """The target's events, each as soon as the source has told enough for it.

    A source that breaks off gives all that arrived, and then the target's error event.
    """
    return ConvertedStream(_relay(source, target, policy, model, restore), chunks)


def convert_stream_async(
    chunks: AsyncIterable[object],
    *,
    source: str,
    target: str,
    policy: DegradePolicy = DEFAULT_POLICY,
    model: str | None = None,
    restore: Renames | None = None,
) -> AsyncConvertedStream:
    return AsyncConvertedStream(_relay(source, target, policy, model, restore), chunks)


def _relay(
    source: str, target: str, policy: DegradePolicy, model: str | None, restore: Renames | None
) -> Relay:
    codec = api_codec(target)
    return Relay(
        api_codec(source), codec, Lowering(codec.target, policy, model=model, restore=restore)
    )


def _each(chunks: Iterable[object]) -> Iterable[object]:
    return (chunks,) if isinstance(chunks, _WHOLE) else chunks
