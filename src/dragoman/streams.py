"""`assemble` and `convert_stream`, and their twins for asynchronous code."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator

from dragoman.api import api_codec
from dragoman.errors import DragomanError
from dragoman.ir.response import Response
from dragoman.lowering.lowering import DEFAULT_POLICY, Lowering
from dragoman.lowering.names import Renames
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.report import TranslationReport
from dragoman.providers.assembly import UNPARSED, Assembly
from dragoman.providers.relay import Relay, relay_between


def assemble(format: str, chunks: Iterable[object]) -> Response:
    """The response that a stream holds. Its chunks are bytes, text, or an SDK's events.

    If the stream broke off, the response has what arrived, and is `cut`.
    """
    assembly = Assembly(api_codec(format))
    for chunk in _each(chunks):
        assembly.feed(chunk)
    return assembly.finish()


async def assemble_async(format: str, chunks: AsyncIterable[object]) -> Response:
    assembly = Assembly(api_codec(format))
    async for chunk in chunks:
        assembly.feed(chunk)
    return assembly.finish()


class _Converted:
    _relay: Relay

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
        self._relay, self._events = relay, _relayed(relay, chunks)

    def __iter__(self) -> Iterator[bytes]:
        return self._events

    def __next__(self) -> bytes:
        return next(self._events)


class AsyncConvertedStream(_Converted, AsyncIterator[bytes]):
    def __init__(self, relay: Relay, chunks: AsyncIterable[object]) -> None:
        self._relay, self._events = relay, _relayed_async(relay, chunks)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._events

    async def __anext__(self) -> bytes:
        return await anext(self._events)


def _relayed(relay: Relay, chunks: Iterable[object]) -> Iterator[bytes]:
    """What was told before a bad event goes out before the error."""
    feed, output = relay.feed, relay.output
    try:
        for chunk in _each(chunks):
            feed(chunk)
            yield from output
            output.clear()
        relay.finish()
    except DragomanError:
        yield from output
        raise
    yield from output


async def _relayed_async(relay: Relay, chunks: AsyncIterable[object]) -> AsyncIterator[bytes]:
    feed, output = relay.feed, relay.output
    try:
        async for chunk in chunks:
            feed(chunk)
            for event in output:
                yield event
            output.clear()
        relay.finish()
    except DragomanError:
        for event in output:
            yield event
        raise
    for event in output:
        yield event


def convert_stream(
    chunks: Iterable[object],
    *,
    source: str,
    target: str,
    policy: DegradePolicy = DEFAULT_POLICY,
    model: str | None = None,
    provider: str | None = None,
    restore: Renames | None = None,
) -> ConvertedStream:
    """The target's events, each as soon as the source has told enough for it.

    A source that breaks off gives all that arrived, and then the target's error event.
    """
    return ConvertedStream(_relay(source, target, policy, model, provider, restore), chunks)


def convert_stream_async(
    chunks: AsyncIterable[object],
    *,
    source: str,
    target: str,
    policy: DegradePolicy = DEFAULT_POLICY,
    model: str | None = None,
    provider: str | None = None,
    restore: Renames | None = None,
) -> AsyncConvertedStream:
    return AsyncConvertedStream(_relay(source, target, policy, model, provider, restore), chunks)


def _relay(
    source: str,
    target: str,
    policy: DegradePolicy,
    model: str | None,
    provider: str | None,
    restore: Renames | None,
) -> Relay:
    codec = api_codec(target)
    lowering = Lowering(codec.target, policy, None, model, False, restore, provider)
    return relay_between(api_codec(source), codec, lowering)


def _each(chunks: Iterable[object]) -> Iterable[object]:
    return (chunks,) if isinstance(chunks, UNPARSED) else chunks
