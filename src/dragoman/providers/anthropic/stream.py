"""The Messages API's stream: numbered blocks, each with a start, deltas and a stop."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dragoman.ir import json
from dragoman.ir.content import Content, ToolUseContent
from dragoman.ir.json import JsonDict
from dragoman.ir.stream import ArgumentsDelta, BlockDone, CallStarted, StreamEvent, TextDelta
from dragoman.providers.anthropic.codec import MESSAGES
from dragoman.providers.codec import ApiCodec
from dragoman.providers.framing import frame
from dragoman.providers.streaming import CallWriter, Reader, extend, settled, update


class MessageReader(Reader):
    def __init__(self, codec: ApiCodec) -> None:
        super().__init__(codec)
        self._blocks: dict[object, JsonDict] = {}

    def feed(self, event: JsonDict) -> Iterable[StreamEvent]:
        match event.get("type"):
            case "content_block_delta":
                return self._delta(event["index"], event["delta"])
            case "content_block_start":
                return self._start(event["index"], dict(event["content_block"]))
            case "content_block_stop":
                return self._stop(event["index"])
            case "message_start":
                self.body = {**event["message"], "usage": dict(event["message"].get("usage") or {})}
                given = enumerate(self.body.get("content") or ())
                self._blocks = {-1 - index: block for index, block in given}
                return [done for key in self._blocks for done in self._stop(key)]
            case "message_delta":
                update(self.body, event["delta"])
                update(self.body, event, "type", "delta", "usage")
                update(self.body["usage"], event.get("usage") or {})
            case "message_stop":
                self.ended = True
            case "error":
                self.failure = event
        return ()

    def _start(self, index: int, block: JsonDict) -> Iterable[StreamEvent]:
        self._blocks[index] = block
        lifted = MESSAGES.blocks.lift(block)
        if type(lifted) is ToolUseContent:
            return (CallStarted(index, lifted),)
        return (TextDelta(index, text),) if lifted.tag == "text" and (text := block["text"]) else ()

    def _delta(self, index: int, delta: JsonDict) -> Iterable[StreamEvent]:
        block, kind = self._blocks[index], delta["type"]
        if kind == "citations_delta":
            block["citations"] = block.get("citations") or []
            block["citations"].append(delta["citation"])
            return ()
        for key, text in delta.items():
            if key != "type" and text is not None:
                extend(block, key, text)
        if kind == "text_delta":
            return (TextDelta(index, delta["text"]),)
        if kind == "input_json_delta" and block["type"] == "tool_use":
            return (ArgumentsDelta(index, delta["partial_json"]),)
        return ()

    def _stop(self, index: object) -> Iterable[StreamEvent]:
        return (BlockDone(index, MESSAGES.blocks.lift(_whole(self._blocks[index]))),)

    def whole(self) -> JsonDict:
        return self.body | {"content": list(map(_whole, self._blocks.values()))}


def _whole(block: JsonDict) -> JsonDict:
    """Arguments that were cut off stay the text that arrived."""
    whole: JsonDict = settled(block)
    if text := whole.pop("partial_json", ""):
        try:
            whole["input"] = json.decode(text)
        except json.JsonError:
            whole["input"] = text
    return whole


def _event(name: str, **members: object) -> bytes:
    return frame({"type": name, **members}, name)


class MessageWriter(CallWriter):
    _index = -1

    def start(self, head: JsonDict) -> Iterator[bytes]:
        yield _event("message_start", message=head | {"stop_reason": None})

    def _open(self, block: JsonDict) -> bytes:
        self._index += 1
        return _event("content_block_start", index=self._index, content_block=block)

    def open_text(self) -> Iterator[bytes]:
        yield self._open({"type": "text", "text": ""})

    def text(self, text: str) -> Iterator[bytes]:
        delta = {"type": "text_delta", "text": text}
        yield _event("content_block_delta", index=self._index, delta=delta)

    def open_call(self, call: ToolUseContent) -> Iterator[bytes]:
        yield self._open({"type": "tool_use", "id": call.id, "name": call.name, "input": {}})

    def arguments(self, text: str) -> Iterator[bytes]:
        delta = {"type": "input_json_delta", "partial_json": text}
        yield _event("content_block_delta", index=self._index, delta=delta)

    def close(self) -> Iterator[bytes]:
        yield _event("content_block_stop", index=self._index)

    def block(self, block: Content) -> Iterator[bytes]:
        yield self._open(MESSAGES.blocks.lower(block))
        yield from self.close()

    def finish(self, body: JsonDict) -> Iterator[bytes]:
        delta = {key: body[key] for key in ("stop_reason", "stop_sequence")}
        yield _event("message_delta", delta=delta, usage=body["usage"])
        yield _event("message_stop")

    def fail(self, body: JsonDict) -> Iterator[bytes]:
        yield frame(body, "error")
