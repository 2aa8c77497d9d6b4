"""From one API's stream to another's, with no I/O: chunks go in, and events come out."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Hashable, Sequence
from typing import Final

from msgspec.structs import replace

from dragoman.errors import UsageError
from dragoman.ir import json
from dragoman.ir.content import Content, TextContent, ToolUseContent
from dragoman.ir.conversation import AssistantMessage, StopReason
from dragoman.ir.response import ApiError, Choice, ErrorKind, Response
from dragoman.ir.stream import BlockDone, CallStarted, Delta, StreamEvent, TextDelta
from dragoman.lowering import api_rules as a
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.reply import ReplyBlocks, lower_head
from dragoman.lowering.surrogates import well_formed
from dragoman.providers.assembly import UNPARSED, Assembly, as_bytes
from dragoman.providers.codec import ApiCodec
from dragoman.providers.framing import frame
from dragoman.providers.sdk_objects import as_json
from dragoman.providers.streaming import CallWriter, Pieces

_NO_CONTENT: Final = (Choice((AssistantMessage(),), StopReason.COMPLETED),)
_BROKE_OFF: Final = ApiError(
    "The stream broke off before the reply was complete.", ErrorKind.SERVER
)


class Relay(Assembly):
    """Whoever feeds it takes the target's events out of `output`."""

    response: Response | None = None

    def __init__(self, source: ApiCodec, lowering: Lowering, output: list[bytes]) -> None:
        super().__init__(source)
        self.lowering, self.output = lowering, output

    def finish(self) -> Response:
        self.response = response = super().finish()
        if response.cut:
            self.lowering.step(a.STREAM_CUT)
        return response


def relay_between(source: ApiCodec, target: ApiCodec, lowering: Lowering) -> Relay:
    if source is target:
        return _Echo(source, lowering, [])
    return _Translation(source, target, lowering)


class _Echo(Relay):
    def feed(self, chunk: object) -> None:
        super().feed(chunk)
        if isinstance(chunk, UNPARSED):
            self.output.append(as_bytes(chunk))
        else:
            event = as_json(chunk)
            self.output.append(frame(event, event.get("type")))


class _Translation(Relay):
    """Blocks go out one at a time; events of a later one wait until the open one is done.

    Each block is lowered as it goes out, so that the policy refuses it in time. The report comes
    from lowering the whole response at the end, where each change has its place.
    """

    def __init__(self, source: ApiCodec, target: ApiCodec, lowering: Lowering) -> None:
        if target.stream_codec is None:
            raise UsageError(f"{target.name} cannot be written as a stream")
        self._target, self._writer = target, target.stream_codec.writer(target.replies)
        super().__init__(source, lowering, self._writer.output)
        self._early = Lowering(
            target.target, lowering.policy, None, lowering.model, False, lowering.restore
        )
        self._blocks: ReplyBlocks | None = None
        self._open: Hashable = None
        self._lacks_arguments = False
        self._waiting: OrderedDict[Hashable, list[StreamEvent]] = OrderedDict()
        self._closed: set[Hashable] = set()
        self._half = ""

    def tell(self, events: Sequence[StreamEvent]) -> None:
        if self._blocks is None and (events or self.reader.body.get("id")):
            self._start()
        for event in events:
            if event.key == self._open and isinstance(event, Delta):
                self._delta(event.text)
            else:
                self._play(event)

    def finish(self) -> Response:
        response = super().finish()
        failed = response.cut or response.error is not None
        if self._blocks is None and (response.choices or not failed):
            self._start()
        while self._waiting or (self._open is not None and not failed):
            self._play(BlockDone(self._open))
        self._end(response, failed)
        return response

    def _start(self) -> None:
        known, rules = json.replace_half_surrogates(self.reader.response()), self._target.rules
        self._blocks = ReplyBlocks(self._early, rules, known.id or "")
        head = replace(lower_head(known, self._early, rules), choices=_NO_CONTENT)
        self._writer.start(self._target.replies.spell(head, self._early))

    def _end(self, response: Response, failed: bool) -> None:
        lowering = self.lowering
        for other in response.choices[1:]:
            lowering.step(a.WITHHOLD_CHOICE, other.place.pointer if type(other) is Choice else "")
        sent = replace(response, choices=response.choices[:1], error=None, cut=False)
        sent = well_formed(sent, lowering)
        body = self._target.lower(sent, lowering) if response.choices or not failed else {}
        if not failed:
            self._writer.finish(body)
            return
        failure = Response(origin=response.origin, error=response.error or _BROKE_OFF)
        self._writer.fail(self._target.lower(well_formed(failure, lowering), lowering))

    def _play(self, event: StreamEvent) -> None:
        queue = deque([event])
        while queue:
            event = queue.popleft()
            if self._open is not None and event.key != self._open:
                self._waiting.setdefault(event.key, []).append(event)
            elif event.key not in self._closed:
                self._write(event)
            if not queue and self._open is None and self._waiting:
                queue += self._waiting.popitem(last=False)[1]

    def _write(self, event: StreamEvent) -> None:
        if isinstance(event, Delta):
            if self._open is None and type(event) is TextDelta and event.text:
                self._open = event.key
                self._writer.open_text()
            if self._open is not None:
                self._delta(event.text)
        elif type(event) is BlockDone:
            self._closed.add(event.key)
            if self._open is not None:
                self._close(event.block)
            elif event.block is not None:
                for block in self._lowered(event.block):
                    self._whole(event.key, block)
        elif type(event) is CallStarted and self._can_stream(event.call):
            (call,) = self._lowered(event.call)
            assert type(call) is ToolUseContent
            self._open_call(event.key, call)

    def _can_stream(self, call: ToolUseContent) -> bool:
        """An id that must be made up, and free text that must be unwrapped, need all the input."""
        restore = self.lowering.restore
        is_wrapped = restore is not None and call.name in restore.freeform
        return isinstance(self._writer, CallWriter) and bool(call.id) and not is_wrapped

    def _lowered(self, block: Content) -> tuple[Content, ...]:
        assert self._blocks is not None
        return self._blocks.lower(well_formed(block, self._early), "")

    def _open_call(self, key: Hashable, call: ToolUseContent) -> None:
        assert isinstance(self._writer, CallWriter)
        self._open, self._lacks_arguments = key, True
        self._writer.open_call(call)

    def _delta(self, text: str) -> None:
        if self._half or (not text.isascii() and json.holds_half_surrogate(text)):
            text = self._paired(text)
        if text:
            self._lacks_arguments = False
            self._writer.delta(text)

    def _paired(self, text: str) -> str:
        """The first half of a surrogate pair waits for its second."""
        text, self._half = Pieces([self._half, text]).text(), ""
        if "\ud800" <= text[-1] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        return json.replace_half_surrogates(text)

    def _close(self, block: Content | None) -> None:
        if self._half:
            half, self._half = self._half, ""
            self._delta(json.replace_half_surrogates(half))
        if self._lacks_arguments:
            arguments = block.arguments() if type(block) is ToolUseContent else None
            self._delta(json.encode_text(arguments or {}))
        self._open = None
        self._writer.close()

    def _whole(self, key: Hashable, block: Content) -> None:
        if type(block) is TextContent:
            self._write(TextDelta(key, block.text))
        elif (
            type(block) is ToolUseContent
            and not block.freeform
            and isinstance(self._writer, CallWriter)
        ):
            self._open_call(key, block)
            self._delta(block.input if type(block.input) is str else "")
        else:
            self._writer.block(block)
            return
        self._close(block)
