"""Chat's stream: chunks whose deltas add to the members of a message."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator
from typing import Final

from dragoman.ir import json
from dragoman.ir.content import Content, ToolUseContent
from dragoman.ir.json import JsonDict
from dragoman.ir.stream import ArgumentsDelta, BlockDone, CallStarted, StreamEvent, TextDelta
from dragoman.providers.codec import ApiCodec
from dragoman.providers.framing import DONE, frame
from dragoman.providers.openai_chat.messages import CALLS, lift_call
from dragoman.providers.streaming import (
    CallWriter,
    Pieces,
    Reader,
    extend,
    numbered,
    settled,
    update,
)

_SAID_WHOLE: Final = frozenset({"role", "id", "type", "name"})
"""The members that some servers repeat in every delta."""


def _merge(holder: JsonDict, delta: JsonDict, *but: str) -> None:
    for key, value in delta.items():
        before = holder.get(key)
        if key in but or (key in _SAID_WHOLE and before):
            continue
        if type(value) is str and key not in _SAID_WHOLE:
            extend(holder, key, value)
        elif type(value) is dict:
            holder[key] = before = before or {}
            _merge(before, value)
        elif type(value) is list and type(before) is list:
            before += value
        elif value is not None or key not in holder:
            holder[key] = list(value) if type(value) is list else value


class ChunkReader(Reader):
    """Only the first choice is told as it arrives."""

    def __init__(self, codec: ApiCodec) -> None:
        super().__init__(codec)
        self._choices: dict[int, JsonDict] = {}
        self._calls: dict[tuple[int, object], JsonDict] = {}
        self._open: OrderedDict[int, JsonDict] = OrderedDict()
        self._text_key = ("text", 0)

    def feed(self, event: JsonDict) -> Iterator[StreamEvent]:
        if event.get("error"):
            self.failure = {"error": event["error"]}
            return
        if "choices" not in event and "usage" not in event:
            return
        # Some servers open with a chunk whose id and model are empty.
        update(self.body, {k: v for k, v in event.items() if v != ""}, "choices", "obfuscation")
        self.body["object"] = "chat.completion"
        for news in event.get("choices") or ():
            yield from self._choice(numbered(news, "index"), news)
        if event.get("usage"):
            self.done()

    def done(self) -> None:
        reasons = [choice.get("finish_reason") for choice in self._choices.values()]
        self.ended = bool(reasons) and all(reasons)

    def _choice(self, index: int, news: JsonDict) -> Iterator[StreamEvent]:
        opening = {"message": {"role": "assistant", "content": None}}
        choice, delta = self._choices.setdefault(index, opening), news.get("delta") or {}
        update(choice, news, "delta", "logprobs", "message")
        _merge(choice, {"logprobs": news.get("logprobs")})
        _merge(choice["message"], delta, "tool_calls")
        events: list[StreamEvent] = []
        for member in ("content", "refusal"):
            if type(text := delta.get(member)) is str and text:
                events.append(TextDelta(self._text_key, text))
        for fragment in delta.get("tool_calls") or ():
            events += self._fragment(index, choice["message"], fragment)
        if index == 0:
            yield from events
            if news.get("finish_reason"):
                yield from self._finish(choice["message"])

    def _fragment(self, index: int, message: JsonDict, fragment: JsonDict) -> Iterator[StreamEvent]:
        """Fragments join by their index. Some servers give none, so a new id starts a call too."""
        slot = (index, fragment.get("index"))
        call = self._calls.get(slot)
        if call is None or (fragment.get("id") and call.get("id") not in (None, fragment["id"])):
            call = self._calls[slot] = {}
            message.setdefault("tool_calls", []).append(call)
            if index == 0:
                yield from self._close_what_is_whole()
                self._open[id(call)] = call
        was_named = bool(call.get("function", {}).get("name"))
        _merge(call, fragment, "index")
        function = call.get("function", {})
        if function.get("name") and not was_named:
            call.setdefault("type", "function")
            extend(function, "arguments", "")
            yield CallStarted(id(call), ToolUseContent(call.get("id"), function["name"]))
            yield ArgumentsDelta(id(call), function["arguments"].text())
        elif was_named and (text := (fragment.get("function") or {}).get("arguments")):
            yield ArgumentsDelta(id(call), text)

    def _close_what_is_whole(self) -> Iterator[StreamEvent]:
        """Chat never says that a block has ended, but arguments that parse can grow no more."""
        yield BlockDone(self._text_key)
        self._text_key = ("text", self._text_key[1] + 1)
        if self._open:
            key, call = next(iter(self._open.items()))
            arguments = call.get("function", {}).get("arguments")
            if (
                type(arguments) is Pieces
                and type(json.decode_well_formed(arguments.text())) is dict
            ):
                yield BlockDone(key, lift_call(settled(self._open.pop(key))))

    def _finish(self, message: JsonDict) -> Iterator[StreamEvent]:
        yield BlockDone(self._text_key)
        while self._open:
            key, call = self._open.popitem(last=False)
            yield BlockDone(key, lift_call(settled(call)))
        if message.get("function_call"):
            yield BlockDone("legacy", lift_call({"function": settled(message["function_call"])}))

    def whole(self) -> JsonDict:
        choices = [settled(self._choices[index]) for index in sorted(self._choices)]
        return self.body | {"choices": choices}


class ChunkWriter(CallWriter):
    _calls = -1
    _head: JsonDict

    def _chunk(self, delta: JsonDict, reason: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
        return frame(self._head | {"choices": [choice]})

    def start(self, head: JsonDict) -> Iterator[bytes]:
        self._head = {key: head[key] for key in ("id", "created", "model")}
        self._head["object"] = "chat.completion.chunk"
        yield self._chunk({"role": "assistant"})

    def text(self, text: str) -> Iterator[bytes]:
        yield self._chunk({"content": text})

    def open_call(self, call: ToolUseContent) -> Iterator[bytes]:
        self._calls += 1
        function = {"name": call.name, "arguments": ""}
        opening = {"index": self._calls, "id": call.id, "type": "function", "function": function}
        yield self._chunk({"tool_calls": [opening]})

    def arguments(self, text: str) -> Iterator[bytes]:
        yield self._chunk({"tool_calls": [{"index": self._calls, "function": {"arguments": text}}]})

    def block(self, block: Content) -> Iterator[bytes]:
        self._calls += 1
        yield self._chunk({"tool_calls": [{"index": self._calls, **CALLS.lower(block)}]})

    def finish(self, body: JsonDict) -> Iterator[bytes]:
        yield self._chunk({}, body["choices"][0]["finish_reason"])
        if "usage" in body:
            yield frame(self._head | {"choices": [], "usage": body["usage"]})
        yield frame(DONE)

    def fail(self, body: JsonDict) -> Iterator[bytes]:
        yield frame(body)
