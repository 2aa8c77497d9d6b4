"""One request for a reply: each model is tried in turn, until one's answer begins."""

from __future__ import annotations

from collections.abc import Sequence
from secrets import token_hex
from time import monotonic
from typing import Final, NamedTuple

from aiohttp import ClientResponse
from msgspec.structs import replace

from dragoman.api import Lowered, lower
from dragoman.errors import DragomanError, InputError
from dragoman.gateway.client_stream import ClientStream, Interrupted
from dragoman.gateway.log import Log
from dragoman.gateway.signature_memory import SignatureMemory
from dragoman.gateway.upstream import Upstream
from dragoman.http.asgi import HeaderList, Request
from dragoman.http.client import CONNECTION_ERRORS, MAX_BODY_BYTES, REQUEST_ERRORS, read_body
from dragoman.http_errors import HttpError, read_http_error, write_http_error
from dragoman.ir import json
from dragoman.ir.conversation import Conversation
from dragoman.ir.response import ApiError, ErrorKind, Response
from dragoman.ir.settings import Settings
from dragoman.lowering.policy import DegradePolicy, LowerError
from dragoman.providers.codec import ApiCodec
from dragoman.providers.endpoints import Action
from dragoman.providers.streaming.translator import BROKE_OFF
from dragoman.streams import StreamConverter, asks_for_usage, assemble, to_stream

MODEL_HEADER: Final = b"x-dragoman-model"
"""Names the model that answered, which may be a fallback."""

_BAD_GATEWAY: Final = 502


class Call(NamedTuple):
    """What a client asks for. Gemini's clients may want a stream as one JSON array."""

    codec: ApiCodec
    conversation: Conversation
    is_streamed: bool
    wants_array: bool = False


class _Failed(Exception):
    """An attempt has failed. `cause` is fit for the log, and `body` is the provider's own."""

    def __init__(
        self, error: ApiError, cause: str | None = None, body: bytes | None = None
    ) -> None:
        self.error, self.cause, self.body = error, cause or error.kind or "error", body


class Exchange:
    def __init__(
        self,
        request: Request,
        client: ClientStream,
        call: Call,
        policy: DegradePolicy,
        log: Log,
        memory: SignatureMemory | None,
    ) -> None:
        self._request, self._client, self._call = request, client, call
        self._policy, self._log, self._memory = policy, log, memory
        self._api = call.codec.name
        self._own_headers = request.response_headers
        self._reply: Response | None = None
        self._fallback_id = f"reply_{token_hex(12)}"

    async def run(self, candidates: Sequence[Upstream]) -> None:
        started, outcome = monotonic(), "200"
        self._upstream = candidates[0]
        try:
            async with self._client.watched():
                await self._try_each(candidates)
        except _Failed as failure:
            outcome = await self._pass_on(failure)
        except Interrupted as stop:
            outcome = await self._pass_on(_Failed(stop.error)) if stop.error else "the client left"
        else:
            if self._reply is not None and (self._reply.error or self._reply.cut):
                outcome = f"200, then {self._reply.error.kind if self._reply.error else 'cut off'}"
        usage = None if self._reply is None else self._reply.usage
        route = f"{self._api} -> {self._upstream.name}"
        self._log.request(route, outcome, monotonic() - started, usage)

    async def _try_each(self, candidates: Sequence[Upstream]) -> None:
        """A refused key leads to the provider's next key, and never to another model."""
        failures: list[_Failed] = []
        for upstream in candidates:
            try:
                lowered = self._lowered(upstream)
            except _Failed:
                if not failures:
                    raise
                continue  # The fallback cannot take this request, so the first failure stands.
            for number, key in enumerate(upstream.keys):
                if failures:
                    successor = "its next key" if number else upstream.name
                    self._log.fallback(self._upstream.name, failures[-1].cause, successor)
                try:
                    return await self._attempt(upstream, lowered, key)
                except _Failed as failure:
                    failures.append(failure)
                    is_last_key = key == upstream.keys[-1]
                    if self._client.has_begun or not _may_go_on(failure.error, is_last_key):
                        raise
                    if failure.error.kind not in _OF_ONE_KEY:
                        break
        # If waiting may help with any of them, the client should wait and try again.
        raise next((each for each in failures if each.error.is_temporary), failures[-1])

    def _lowered(self, upstream: Upstream) -> Lowered:
        conversation = self._call.conversation
        if upstream.codec is not self._call.codec:
            # An API with a path of its own for streams has no such setting.
            stream = (
                self._call.is_streamed and Action.STREAM not in upstream.endpoints.paths
            ) or None
            settings = replace(conversation.settings or Settings(), stream=stream, cache=True)
            conversation = replace(conversation, settings=settings)
        try:
            lowered = lower(
                upstream.codec.name,
                conversation,
                policy=self._policy,
                model=upstream.model,
                provider=upstream.provider.name,
            )
        except DragomanError as error:
            cause = error.rule if isinstance(error, LowerError) else None
            raise _Failed(ApiError(str(error), ErrorKind.INVALID_REQUEST), cause) from None
        self._log.losses(lowered.report)
        return lowered

    async def _attempt(self, upstream: Upstream, lowered: Lowered, key: str | None) -> None:
        client, is_streamed = self._client, self._call.is_streamed
        self._upstream, self._lowered_request, self._reply = upstream, lowered, None
        self._request.response_headers = [
            *self._own_headers,
            (MODEL_HEADER, upstream.name.encode()),
        ]
        client.is_accepted, client.heard_at = False, monotonic()
        if is_streamed:
            client.converter = StreamConverter(
                source=upstream.codec.name,
                target=self._api,
                policy=self._policy,
                model=upstream.model,
                restore=lowered.renames,
                include_usage=asks_for_usage(self._call.conversation),
                fallback_id=self._fallback_id,
            )
        action = Action.STREAM if is_streamed else Action.GENERATE
        headers = passed_headers(self._request, self._call.codec, upstream)
        try:
            async with await upstream.send(
                action, json.encode(lowered.wire), key, headers
            ) as answer:
                client.is_accepted, client.heard_at = answer.status == 200, monotonic()
                if answer.status != 200:
                    raise await self._refusal(answer)
                if client.converter and (
                    answer.content_type != "application/json" or client.has_begun
                ):
                    await self._relay(answer, client.converter)
                else:
                    client.converter = None
                    await self._send_whole(await read_body(answer))
        except LowerError as error:
            raise _Failed(ApiError(str(error), ErrorKind.INVALID_REQUEST), error.rule) from None
        except REQUEST_ERRORS as error:
            reason = upstream.server.explain(error)
            cause = "a malformed answer" if isinstance(error, InputError) else reason
            raise _Failed(ApiError(reason, ErrorKind.SERVER, _BAD_GATEWAY), cause) from None

    async def _refusal(self, answer: ClientResponse) -> _Failed:
        upstream = self._upstream
        body = upstream.hide_keys(await read_body(answer))
        status = answer.status if answer.status >= 400 else _BAD_GATEWAY
        error = read_http_error(upstream.codec.name, status, body, answer.headers)
        # A compatible server's words for an overflow may not be those that the client knows.
        is_fit_as_it_is = (
            upstream.codec is self._call.codec
            and answer.content_type == "application/json"
            and error.kind != ErrorKind.CONTEXT_OVERFLOW
        )
        return _Failed(error, body=body if is_fit_as_it_is else None)

    async def _relay(self, answer: ClientResponse, converter: StreamConverter) -> None:
        client, size = self._client, 0
        while chunk := await _next_chunk(answer):
            client.heard_at, size = monotonic(), size + len(chunk)
            if size > MAX_BODY_BYTES:
                raise InputError(f"the answer is over the limit of {MAX_BODY_BYTES >> 20} MiB")
            data = converter.feed(chunk)
            if converter.error is not None:
                await self._finish(converter, data)
                return
            if data:
                await client.write(data)
        await self._finish(converter, b"")

    async def _finish(self, converter: StreamConverter, data: bytes) -> None:
        data += converter.finish()
        self._reply = reply = converter.response
        assert reply is not None
        if reply.error or reply.cut:
            if not self._client.has_begun:
                raise _Failed(reply.error or BROKE_OFF)
            if reply.error is None and self._upstream.codec is self._call.codec:
                data += converter.fail(BROKE_OFF)
            data = self._upstream.hide_keys(data)
        self._remember(reply)
        self._log.losses(converter.report)
        await self._client.end(data, self._upstream.hide_keys(converter.trailer))

    async def _send_whole(self, body: bytes) -> None:
        """Whichever form the provider has answered in, the client gets the one it asked for."""
        upstream, call = self._upstream, self._call
        wire = json.decode_well_formed(body)
        reply = upstream.codec.replies.lift(wire) if type(wire) is dict else None
        is_untouched = reply is not None and upstream.codec is call.codec
        self._reply = reply = reply or assemble(upstream.codec.name, body)
        if reply.error or reply.cut:
            raise _Failed(reply.error or BROKE_OFF)
        reply = reply if reply.id else replace(reply, id=self._fallback_id)
        self._remember(reply)
        if call.is_streamed:
            events = to_stream(
                self._api,
                reply,
                policy=self._policy,
                model=upstream.model,
                restore=self._lowered_request.renames,
                include_usage=asks_for_usage(call.conversation),
            )
            self._log.losses(events.report)
            await self._client.end(b"".join(events))
            return
        if not is_untouched:
            lowered = self._for_client(reply)
            self._log.losses(lowered.report)
            sent = call.codec.replies.lift(lowered.wire) if "error" in lowered.wire else None
            if sent is not None and sent.error is not None and not sent.choices:
                raise _Failed(sent.error)
            body = json.encode(lowered.wire)
        await self._client.respond(b"[%b]" % body if call.wants_array else body)

    def _for_client(self, reply: Response) -> Lowered:
        restore, model = self._lowered_request.renames, self._upstream.model
        return lower(self._api, reply, policy=self._policy, model=model, restore=restore)

    def _remember(self, reply: Response) -> None:
        if self._memory is not None and reply.tool_calls and reply.origin != self._api:
            reply = replace(reply, id=reply.id or self._fallback_id)
            self._memory.remember(
                self._call.codec.replies.lift(self._for_client(reply).wire) or reply
            )

    async def _pass_on(self, failure: _Failed) -> str:
        """Tells the client of a failure. Gives the outcome for the log."""
        client, hide_keys = self._client, self._upstream.hide_keys
        if client.has_begun and (converter := client.converter) is not None:
            await client.end(hide_keys(converter.fail(failure.error)), hide_keys(converter.trailer))
            return f"200, then {failure.cause}"
        sent = write_http_error(self._api, failure.error)
        if failure.body is not None:
            sent = sent._replace(status=failure.error.status or sent.status, body=failure.body)
        await send_error(self._request, sent._replace(body=hide_keys(sent.body)))
        return f"{sent.status} ({failure.cause})"


_OF_ONE_KEY: Final = (
    ErrorKind.QUOTA,
    ErrorKind.RATE_LIMIT,
    ErrorKind.AUTHENTICATION,
    ErrorKind.PERMISSION,
)
"""The errors that another key of the same provider may not get."""


def _may_go_on(error: ApiError, is_last_key: bool) -> bool:
    if error.is_temporary or error.kind == ErrorKind.QUOTA:
        return True
    return error.kind in _OF_ONE_KEY and not is_last_key


async def _next_chunk(answer: ClientResponse) -> bytes:
    """A broken connection ends the stream. Whether the reply was whole is for its events to say."""
    try:
        return await answer.content.readany()
    except CONNECTION_ERRORS:
        return b""


def passed_headers(request: Request, codec: ApiCodec, upstream: Upstream) -> dict[str, str]:
    """The client's headers that choose features of an API, if the provider speaks the same one."""
    names = upstream.endpoints.feature_headers if upstream.codec is codec else ()
    values = {name: request.headers.get(name.encode(), b"").decode("latin-1") for name in names}
    return {name: value for name, value in values.items() if value}


async def send_error(request: Request, error: HttpError, more_headers: HeaderList = ()) -> None:
    headers = [
        (name.encode(), value.encode())
        for name, value in error.headers.items()
        if name != "content-type"
    ]
    await request.respond(error.status, error.body, [*headers, *more_headers])
