"""Sending a request to one model, and passing its answer on to the client."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from secrets import token_hex
from time import monotonic
from typing import Final, NamedTuple

from aiohttp import ClientResponse
from msgspec.structs import replace

from dragoman.api import Lowered, lower
from dragoman.errors import DragomanError, InputError
from dragoman.gateway.client_stream import ClientStream
from dragoman.gateway.log import Log
from dragoman.gateway.signature_memory import SignatureMemory
from dragoman.gateway.upstream import Upstream
from dragoman.http.asgi import Headers
from dragoman.http.client import CONNECTION_ERRORS, MAX_BODY_BYTES, REQUEST_ERRORS, read_body
from dragoman.http_errors import read_http_error
from dragoman.ir import json
from dragoman.ir.conversation import Conversation
from dragoman.ir.response import ApiError, ErrorKind, Response
from dragoman.ir.settings import Settings
from dragoman.lowering.policy import DegradePolicy, LowerError
from dragoman.providers.codec import ApiCodec
from dragoman.providers.endpoints import Action
from dragoman.providers.streaming.translator import BROKE_OFF
from dragoman.streams import StreamConverter, asks_for_usage, assemble, to_stream

_BAD_GATEWAY: Final = 502
_GATHER_SECONDS: Final = 0.01
"""While chunks come quickly, they gather for this long: a write costs more than converting it."""
_LINGER_SECONDS: Final = 1
"""How long to wait for the end of a response whose last event has come."""


class Call(NamedTuple):
    """What a client asks for. Gemini's clients may want a stream as one JSON array."""

    codec: ApiCodec
    conversation: Conversation
    headers: Headers
    is_streamed: bool = False
    wants_array: bool = False


class Failure(Exception):
    """`cause` is fit for the log. `body` is the provider's own, if the client can take it so."""

    def __init__(
        self, error: ApiError, cause: str | None = None, body: bytes | None = None
    ) -> None:
        self.error, self.cause, self.body = error, cause or error.kind or "error", body


def _unconvertible(error: DragomanError) -> Failure:
    cause = error.rule if isinstance(error, LowerError) else None
    return Failure(ApiError(str(error), ErrorKind.INVALID_REQUEST), cause)


class Attempt:
    """Making one converts the request, and raises `Failure` if the model cannot take it."""

    def __init__(
        self,
        call: Call,
        upstream: Upstream,
        client: ClientStream,
        policy: DegradePolicy,
        log: Log,
        memory: SignatureMemory | None,
    ) -> None:
        self.upstream = upstream
        self._call, self._client, self._policy, self._log = call, client, policy, log
        self._is_same_api = upstream.codec is call.codec
        self._memory = None if self._is_same_api else memory
        self._fallback_id = f"reply_{token_hex(12)}"
        self.reply: Response | None = None
        """What the provider has answered, once its response has ended."""
        try:
            self._request = lower(
                upstream.codec.name,
                self._conversation(),
                policy=policy,
                model=upstream.model,
                provider=upstream.provider.name,
            )
        except DragomanError as error:
            raise _unconvertible(error) from None
        log.losses(self._request.report)

    def _conversation(self) -> Conversation:
        conversation = self._call.conversation
        if self._is_same_api:
            return conversation
        # An API with a path of its own for streams has no such setting.
        stream = self._call.is_streamed and Action.STREAM not in self.upstream.endpoints.paths
        settings = replace(conversation.settings or Settings(), stream=stream or None, cache=True)
        return replace(conversation, settings=settings)

    async def run(self, key: str | None) -> None:
        """Answers the client, or raises `Failure`."""
        call, client, upstream = self._call, self._client, self.upstream
        self.reply = None
        client.expect(upstream.name, self._converter() if call.is_streamed else None)
        action = Action.STREAM if call.is_streamed else Action.GENERATE
        body = json.encode(self._request.wire)
        headers = upstream.feature_headers(call.codec, call.headers)
        try:
            async with await upstream.send(action, body, key, headers) as answer:
                client.is_accepted, client.heard_at = answer.status == 200, monotonic()
                if answer.status != 200:
                    raise await self._refusal(answer)
                is_whole = answer.content_type == "application/json" and not client.has_begun
                if client.converter is None or is_whole:
                    client.converter = None
                    await self._send_whole(await read_body(answer))
                else:
                    await self._relay(answer, client.converter)
        except LowerError as error:
            raise _unconvertible(error) from None
        except REQUEST_ERRORS as error:
            reason = upstream.server.explain(error)
            cause = "a malformed answer" if isinstance(error, InputError) else reason
            raise Failure(ApiError(reason, ErrorKind.SERVER, _BAD_GATEWAY), cause) from None

    def _converter(self) -> StreamConverter:
        return StreamConverter(
            source=self.upstream.codec.name,
            target=self._call.codec.name,
            policy=self._policy,
            model=self.upstream.model,
            restore=self._request.renames,
            include_usage=asks_for_usage(self._call.conversation),
            fallback_id=self._fallback_id,
        )

    async def _refusal(self, answer: ClientResponse) -> Failure:
        body = self.upstream.hide_keys(await read_body(answer))
        status = answer.status if answer.status >= 400 else _BAD_GATEWAY
        error = read_http_error(self.upstream.codec.name, status, body, answer.headers)
        # A compatible server's words for an overflow may not be those that the client knows.
        is_fit_as_it_is = (
            self._is_same_api
            and answer.content_type == "application/json"
            and error.kind != ErrorKind.CONTEXT_OVERFLOW
        )
        return Failure(error, body=body if is_fit_as_it_is else None)

    async def _relay(self, answer: ClientResponse, converter: StreamConverter) -> None:
        client, size, data = self._client, 0, b""
        while chunk := await _next_chunk(answer):
            previous, client.heard_at, size = client.heard_at, monotonic(), size + len(chunk)
            if size > MAX_BODY_BYTES:
                raise InputError(f"the answer is over the limit of {MAX_BODY_BYTES >> 20} MiB")
            data = converter.feed(chunk)
            if converter.is_over:
                break
            if data:
                await client.write(data)
                data = b""
            if client.heard_at - previous < 2 * _GATHER_SECONDS and not answer.content.is_eof():
                await asyncio.sleep(_GATHER_SECONDS)
        await self._finish(converter, data)
        with suppress(TimeoutError):  # A connection can be used again only once it is read out.
            async with asyncio.timeout(_LINGER_SECONDS):
                while await _next_chunk(answer):
                    pass

    async def _finish(self, converter: StreamConverter, data: bytes) -> None:
        hide_keys = self.upstream.hide_keys
        data += converter.finish()
        self.reply = reply = converter.response
        assert reply is not None
        if reply.error or reply.cut:
            if not self._client.has_begun:
                raise Failure(reply.error or BROKE_OFF)
            if reply.error is None and self._is_same_api:
                data += converter.fail(BROKE_OFF)
            data = hide_keys(data)
        self._remember(reply)
        self._log.losses(converter.report)
        await self._client.end(data, hide_keys(converter.trailer))

    async def _send_whole(self, body: bytes) -> None:
        """Whichever form the provider has answered in, the client gets the one it asked for."""
        codec, call = self.upstream.codec, self._call
        wire = json.decode_well_formed(body)
        lifted = codec.replies.lift(wire) if type(wire) is dict else None
        self.reply = reply = lifted or assemble(codec.name, body)
        if reply.error or reply.cut:
            raise Failure(reply.error or BROKE_OFF)
        self._remember(reply)
        if call.is_streamed:
            events = to_stream(
                call.codec.name,
                replace(reply, id=reply.id or self._fallback_id),
                policy=self._policy,
                model=self.upstream.model,
                restore=self._request.renames,
                include_usage=asks_for_usage(call.conversation),
            )
            self._log.losses(events.report)
            await self._client.end(b"".join(events))
            return
        if lifted is None or not self._is_same_api:
            converted = self._converted(reply)
            self._log.losses(converted.report)
            sent = call.codec.replies.lift(converted.wire) if "error" in converted.wire else None
            if sent is not None and sent.error is not None and not sent.choices:
                raise Failure(sent.error)
            body = json.encode(converted.wire)
        await self._client.respond(b"[%b]" % body if call.wants_array else body)

    def _remember(self, reply: Response) -> None:
        if self._memory is not None and reply.tool_calls:
            sent = self._call.codec.replies.lift(self._converted(reply).wire)
            self._memory.remember(sent or Response())

    def _converted(self, reply: Response) -> Lowered:
        """The whole reply in the client's API."""
        return lower(
            self._call.codec.name,
            replace(reply, id=reply.id or self._fallback_id),
            policy=self._policy,
            model=self.upstream.model,
            restore=self._request.renames,
        )


async def _next_chunk(answer: ClientResponse) -> bytes:
    """A broken connection ends the stream. Whether the reply was whole is for its events to say."""
    try:
        return await answer.content.readany()
    except CONNECTION_ERRORS:
        # Once the connection has broken, each public read raises, even if bytes are still waiting.
        return answer.content._read_nowait(-1)
