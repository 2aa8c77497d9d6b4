"""The Messages API's stream: numbered blocks, each with a start, deltas and a stop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from dragoman.ir import json
from dragoman.ir.content import Content, TextContent, ToolUseContent
from dragoman.ir.json import GAP, JsonDict
from dragoman.ir.stream import ArgumentsDelta, BlockDone, CallStarted, StreamEvent, TextDelta
from dragoman.providers.anthropic.messages import MESSAGES
from dragoman.providers.framing import frame
from dragoman.providers.replies import ReplyCodec
from dragoman.providers.streaming import (
    CallWriter,
    Reader,
    SecondResponse,
    StreamCodec,
    extend,
    numbered,
    settled,
    update,
)


class MessageReader(Reader):
    def __init__(self, codec: ReplyCodec) -> None:
        super().__init__(codec)
        self._blocks: dict[object, JsonDict] = {}

    def feed(self, event: JsonDict) -> Sequence[StreamEvent]:
        match event.get("type"):
            case "content_block_delta":
                return self._delta(event["index"], event["delta"])
            case "content_block_start":
                return self._start(numbered(event, "index"), event["content_block"])
            case "content_block_stop":
                return self._stop(event["index"])
            case "message_start":
                if self._blocks or self.ended:
                    raise SecondResponse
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

    def _start(self, index: int, block: JsonDict) -> Sequence[StreamEvent]:
        self._blocks[index] = block = dict(block)
        lifted = MESSAGES.blocks.lift(block)
        if type(lifted) is ToolUseContent:
            return (CallStarted(index, lifted),)
        return (TextDelta(index, lifted.text),) if type(lifted) is TextContent else ()

    def _delta(self, index: int, delta: JsonDict) -> Sequence[StreamEvent]:
        block, kind = self._blocks[index], delta.pop("type")
        if kind == "citations_delta":
            block["citations"] = block.get("citations") or []
            block["citations"].append(delta["citation"])
            return ()
        for key in delta:
            if (text := delta[key]) is not None:
                extend(block, key, text)
        if kind == "text_delta":
            return (TextDelta(index, delta["text"] or ""),)
        if kind == "input_json_delta" and block["type"] == "tool_use":
            return (ArgumentsDelta(index, delta["partial_json"] or ""),)
        return ()

    def _stop(self, index: object) -> Sequence[StreamEvent]:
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

    def _send(self, name: str, **members: object) -> None:
        self.output.append(_event(name, **members))

    def start(self, head: JsonDict) -> None:
        self._send("message_start", message=head | {"stop_reason": None})

    def _open(self, block: JsonDict, **delta: object) -> None:
        self._index += 1
        self._send("content_block_start", index=self._index, content_block=block)
        self.template = json.template(_event("content_block_delta", index=self._index, delta=delta))

    def open_text(self) -> None:
        self._open({"type": "text", "text": ""}, type="text_delta", text=GAP)

    def open_call(self, call: ToolUseContent) -> None:
        block: JsonDict = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        self._open(block, type="input_json_delta", partial_json=GAP)

    def close(self) -> None:
        self._send("content_block_stop", index=self._index)

    def block(self, block: Content) -> None:
        self._open(MESSAGES.blocks.lower(block))
        self.close()

    def finish(self, body: JsonDict) -> None:
        delta = {key: body[key] for key in ("stop_reason", "stop_sequence")}
        self._send("message_delta", delta=delta, usage=body["usage"])
        self._send("message_stop")

    def fail(self, body: JsonDict) -> None:
        self.output.append(frame(body, "error"))


STREAMS: Final = StreamCodec(MessageReader, MessageWriter)
