"""Chat's stream: chunks whose deltas add to the members of a message."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Final

from dragoman.ir import json
from dragoman.ir.content import Content, TextContent, ThinkingContent, ToolUseContent
from dragoman.ir.json import GAP, JsonDict
from dragoman.ir.stream import ArgumentsDelta, BlockDone, StreamEvent, TextDelta
from dragoman.providers.framing import DONE, frame
from dragoman.providers.openai_chat.messages import CALLS, PARTS, lift_call
from dragoman.providers.openai_errors import is_flat
from dragoman.providers.replies import ReplyCodec
from dragoman.providers.streaming import (
    CallWriter,
    Pieces,
    Reader,
    StreamCodec,
    choice_index,
    extend,
    settled,
    started,
    update,
)
from dragoman.wire.spellings import as_blocks

_SAID_WHOLE: Final = frozenset({"role", "id", "type", "name"})
"""The members that some servers repeat in every delta."""


def _merge(holder: JsonDict, delta: JsonDict) -> None:
    for key in delta:
        value, before = delta[key], holder.get(key)
        if key in _SAID_WHOLE:
            holder[key] = before or value
        elif type(value) is str:
            extend(holder, key, value)
        elif type(value) is dict:
            holder[key] = before = before or {}
            _merge(before, value)
        elif type(value) is list and type(before) is list:
            before += value
        elif value is not None or key not in holder:
            holder[key] = value


def _join(parts: list[JsonDict], news: list[JsonDict]) -> None:
    """Adds parts of content. Text goes on in the last part, and so does Mistral's reasoning."""
    for part in news:
        kind = part.get("type")
        if kind not in ("text", "thinking") or kind not in part:
            parts.append(part)
            continue
        if not parts or parts[-1].get("type") != kind:
            parts.append({})
        update(parts[-1], part, kind)
        if type(part[kind]) is list:
            _join(parts[-1].setdefault(kind, []), part[kind])
        else:
            extend(parts[-1], kind, part[kind])


class ChunkReader(Reader):
    """Only the first choice is told as it arrives."""

    def __init__(self, codec: ReplyCodec) -> None:
        super().__init__(codec)
        self._choices: dict[int, JsonDict] = {}
        self._calls: dict[tuple[int, object], JsonDict] = {}
        self._open: OrderedDict[int, JsonDict] = OrderedDict()
        self._text_key = object()
        self._head: JsonDict | None = None
        self._choice_head: JsonDict | None = None
        """What the last chunk, and its last choice, said beside the delta. Most repeat it."""

    def feed(self, event: JsonDict) -> Sequence[StreamEvent]:
        choices = event.pop("choices", None)
        event.pop("obfuscation", None)
        if event != self._head and not self._take_head(event, choices is not None):
            return ()
        told: list[StreamEvent] = []
        for news in choices or ():
            delta = news.pop("delta", None) or {}
            if news != self._choice_head:
                self._take_choice_head(news)
            fragments, content = delta.pop("tool_calls", None), delta.pop("content", None)
            message, events = self._message, [] if self._index else told
            if type(content) is str and type(message["content"]) is not list:
                extend(message, "content", content)
                events.append(TextDelta(self._text_key, content))
            elif content:
                self._add_parts(as_blocks(content), events)
            if delta:
                _merge(message, delta)
                if type(refusal := delta.get("refusal")) is str:
                    events.append(TextDelta(self._text_key, refusal))
            for fragment in fragments or ():
                self._fragment(fragment, events)
            if self._choice_head is None and news.get("finish_reason") and not self._index:
                told += self._finish()
        if self._head is None:
            self.done()
        return told

    def _take_head(self, head: JsonDict, has_choices: bool) -> bool:
        """Whether the event is a chunk."""
        if head.get("error") or is_flat(head):
            self.failure = head if is_flat(head) else {"error": head["error"]}
            return False
        if not has_choices and "usage" not in head:
            return False
        # Some servers open with a chunk whose id and model are empty.
        update(self.body, {key: value for key, value in head.items() if value != ""})
        self.body["object"] = "chat.completion"
        self._head = None if head.get("usage") else head
        return True

    def _take_choice_head(self, head: JsonDict) -> None:
        self._index = choice_index(head)
        opening = {"message": {"role": "assistant", "content": None}}
        choice = self._choices.setdefault(self._index, opening)
        self._message: JsonDict = choice["message"]
        update(choice, head, "logprobs", "message")
        _merge(choice, {"logprobs": head.get("logprobs")})
        self._choice_head = None if head.get("logprobs") or head.get("finish_reason") else head

    def done(self) -> None:
        reasons = [choice.get("finish_reason") for choice in self._choices.values()]
        self.ended = bool(reasons) and all(reasons)

    def _add_parts(self, news: list[JsonDict], told: list[StreamEvent]) -> None:
        parts = self._message["content"]
        if type(parts) is not list:
            text = "".join(parts or ())
            parts = self._message["content"] = as_blocks(text) if text else []
        _join(parts, news)
        for block in PARTS.lift_all(news):
            if type(block) is TextContent:
                told.append(TextDelta(self._text_key, block.text))
            elif type(block) is not ThinkingContent:
                told += self._end_text(), BlockDone(object(), block)

    def _end_text(self) -> BlockDone:
        key, self._text_key = self._text_key, object()
        return BlockDone(key)

    def _fragment(self, fragment: JsonDict, told: list[StreamEvent]) -> None:
        """Fragments join by their index. Some servers give none, so a new id starts a call too."""
        slot = (self._index, fragment.pop("index", None))
        call = self._calls.get(slot)
        if call is None or (fragment.get("id") and call.get("id") not in (None, fragment["id"])):
            call = self._calls[slot] = {}
            self._message.setdefault("tool_calls", []).append(call)
            if self._index == 0:
                told += self._close_what_is_whole()
                self._open[id(call)] = call
        was_named = "function" in call and (call["function"] or {}).get("name")
        _merge(call, fragment)
        if was_named:
            if type(text := (fragment.get("function") or {}).get("arguments")) is str:
                told.append(ArgumentsDelta(id(call), text))
        elif (function := call.get("function") or {}).get("name"):
            call.setdefault("type", "function")
            extend(function, "arguments", "")
            told.append(started(id(call), function["name"], call.get("id")))
            told.append(ArgumentsDelta(id(call), function["arguments"].text()))

    def _close_what_is_whole(self) -> Iterator[StreamEvent]:
        """Chat never says that a block has ended, but arguments that parse can grow no more."""
        yield self._end_text()
        if self._open:
            key, call = next(iter(self._open.items()))
            arguments = call.get("function", {}).get("arguments")
            if (
                type(arguments) is Pieces
                and type(json.decode_well_formed(arguments.text())) is dict
            ):
                yield BlockDone(key, lift_call(settled(self._open.pop(key))))

    def _finish(self) -> Iterator[StreamEvent]:
        yield BlockDone(self._text_key)
        while self._open:
            key, call = self._open.popitem(last=False)
            yield BlockDone(key, lift_call(settled(call)))
        if function := self._message.get("function_call"):
            yield BlockDone("legacy", lift_call({"function": settled(function)}))

    def whole(self) -> JsonDict:
        choices = [settled(self._choices[index]) for index in sorted(self._choices)]
        return self.body | {"choices": choices}


class ChunkWriter(CallWriter):
    _calls = -1
    _head: JsonDict

    def _chunk(self, delta: JsonDict, reason: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
        return frame(self._head | {"choices": [choice]})

    def _call_chunk(self, **members: object) -> bytes:
        return self._chunk({"tool_calls": [{"index": self._calls, **members}]})

    def start(self, head: JsonDict) -> None:
        self._head = {key: head[key] for key in ("id", "created", "model")}
        self._head["object"] = "chat.completion.chunk"
        self.output.append(self._chunk({"role": "assistant"}))

    def open_text(self) -> None:
        self.template = json.template(self._chunk({"content": GAP}))

    def open_call(self, call: ToolUseContent) -> None:
        self._calls += 1
        function = {"name": call.name, "arguments": ""}
        self.output.append(self._call_chunk(id=call.id, type="function", function=function))
        self.template = json.template(self._call_chunk(function={"arguments": GAP}))

    def block(self, block: Content) -> None:
        self._calls += 1
        self.output.append(self._call_chunk(**CALLS.lower(block)))

    def finish(self, body: JsonDict) -> None:
        self.output.append(self._chunk({}, body["choices"][0]["finish_reason"]))
        if "usage" in body:
            self.output.append(frame(self._head | {"choices": [], "usage": body["usage"]}))
        self.output.append(frame(DONE))

    def fail(self, body: JsonDict) -> None:
        self.output.append(frame(body))


STREAMS: Final = StreamCodec(ChunkReader, ChunkWriter)
