"""The Responses API's stream: numbered items, each told in deltas and then whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Final

from dragoman.ir import json
from dragoman.ir.content import Content, TextContent, ToolUseContent
from dragoman.ir.json import GAP, JsonDict
from dragoman.ir.stream import ArgumentsDelta, BlockDone, StreamEvent, TextDelta
from dragoman.providers.framing import frame
from dragoman.providers.openai_responses.items import ITEMS
from dragoman.providers.openai_responses.reply import output_item
from dragoman.providers.replies import ReplyCodec
from dragoman.providers.streaming import (
    CallWriter,
    Pieces,
    Reader,
    SecondResponse,
    StreamCodec,
    extend,
    numbered,
    settled,
    started,
)

_ENDS: Final = ("response.completed", "response.incomplete", "response.failed")
_ITEM_DELTAS: Final = {
    "response.function_call_arguments.delta": "arguments",
    "response.mcp_call_arguments.delta": "arguments",
    "response.custom_tool_call_input.delta": "input",
    "response.code_interpreter_call_code.delta": "code",
}
_PART_DELTAS: Final = {
    "response.output_text.delta": ("content", "content_index", "output_text", "text"),
    "response.refusal.delta": ("content", "content_index", "refusal", "refusal"),
    "response.reasoning_text.delta": ("content", "content_index", "reasoning_text", "text"),
    "response.reasoning_summary_text.delta": ("summary", "summary_index", "summary_text", "text"),
}
"""For each event, the item's array of parts, the part's index and type, and what grows in it."""


class EventReader(Reader):
    def __init__(self, codec: ReplyCodec) -> None:
        super().__init__(codec)
        self._items: dict[int, JsonDict] = {}
        self._done: set[int] = set()
        self._told: defaultdict[int, Pieces] = defaultdict(Pieces)

    def feed(self, event: JsonDict) -> Sequence[StreamEvent]:
        kind = event.get("type")
        if kind in _PART_DELTAS:
            return self._part_delta(event, _PART_DELTAS[kind])
        if kind in _ITEM_DELTAS:
            index, text = event["output_index"], event["delta"]
            extend(item := self._items[index], _ITEM_DELTAS[kind], text)
            return (ArgumentsDelta((index, 0), text),) if item["type"] == "function_call" else ()
        if kind == "response.output_item.added":
            return self._added(numbered(event, "output_index", len(self._items)), event["item"])
        if kind == "response.output_item.done":
            return self._finished(numbered(event, "output_index", len(self._done)), event["item"])
        if kind == "error" or (kind is None and "error" in event):
            error = event.get("error") or {
                key: event.get(key) for key in ("message", "code", "param")
            }
            self.failure = {"error": error}
        elif type(event.get("response")) is dict:
            if kind == "response.created" and (self._items or self.ended):
                raise SecondResponse
            self.body = {"object": "response", **event["response"]}
            if kind in _ENDS:
                return list(self._end(kind))
        return ()

    def _added(self, index: int, item: JsonDict) -> Sequence[StreamEvent]:
        self._items[index] = item
        if item.get("type") != "function_call":
            return ()
        call = started((index, 0), item["name"], item.get("call_id"), item.get("namespace"))
        given = item.get("arguments")
        return (call, ArgumentsDelta(call.key, given)) if type(given) is str else (call,)

    def _part_delta(self, event: JsonDict, row: tuple[str, str, str, str]) -> Sequence[StreamEvent]:
        array, numbering, tag, member = row
        index, position, text = event["output_index"], event.get(numbering, 0), event["delta"]
        item = self._items[index]
        parts = item[array] = item.get(array) or []
        if position >= len(parts):
            position = len(parts)
            parts.append({"type": tag})
        extend(parts[position], member, text)
        if item["type"] != "message":
            return ()
        self._told[index].append(text)
        return (TextDelta(index, text),)

    def _finished(self, index: int, item: JsonDict) -> Sequence[StreamEvent]:
        self._items[index] = item
        self._done.add(index)
        blocks = enumerate(ITEMS.lift(item).content)
        if index not in self._told:
            return [BlockDone((index, position), block) for position, block in blocks]
        # Servers number their deltas' parts loosely, so only the text tells what is yet untold.
        told, texts, others = self._told.pop(index).text(), [], []
        for position, block in blocks:
            if type(block) is TextContent:
                texts.append(block.text)
            else:
                others.append(BlockDone((index, position), block))
        text = "".join(texts)
        untold = text[len(told) :] if text.startswith(told) else ""
        return [TextDelta(index, untold), BlockDone(index), *others]

    def _end(self, kind: str) -> Iterator[StreamEvent]:
        """The last event repeats all items, but only the sealed reasoning of `done` is valid."""
        self.ended = True
        self.body.setdefault("status", kind.removeprefix("response."))
        for index, item in enumerate(self.body.get("output") or ()):
            if index not in self._done:
                yield from self._finished(index, item)
            elif not self._items[index].get("encrypted_content"):
                self._items[index] = item

    def whole(self) -> JsonDict:
        output = [settled(self._items[index]) for index in sorted(self._items)]
        body = self.body | {"output": output}
        return body if self.ended else {key: body[key] for key in body if key != "status"}


class EventWriter(CallWriter):
    def __init__(self, codec: ReplyCodec) -> None:
        super().__init__(codec)
        self._count = 0
        self._head: JsonDict = {}
        self._items: list[JsonDict] = []
        self._item: JsonDict = {}
        self._pieces: list[str] = []

    def _send(self, name: str, /, **members: object) -> None:
        self.output.append(frame({"type": name, "sequence_number": self._count, **members}, name))
        self._count += 1

    def _where(self) -> JsonDict:
        return {"item_id": self._item["id"], "output_index": len(self._items)}

    def start(self, head: JsonDict) -> None:
        self._head = head | {"status": "in_progress", "usage": None}
        self._send("response.created", response=self._head)
        self._send("response.in_progress", response=self._head)

    def _open(self, block: Content, **so_far: object) -> None:
        index, self._pieces = len(self._items), []
        self._item = output_item(block, self._head["id"], index)
        item = self._item | {"status": "in_progress", **so_far}
        self._send("response.output_item.added", output_index=index, item=item)

    def _expect(self, name: str, /, **members: object) -> None:
        event = {"type": name, "sequence_number": GAP, **self._where(), "delta": GAP, **members}
        self.template = json.template(frame(event, name))

    def open_text(self) -> None:
        self._open(TextContent(""), content=[])
        part = self._item["content"][0]
        self._send("response.content_part.added", **self._where(), content_index=0, part=part)
        self._expect("response.output_text.delta", content_index=0, logprobs=[])

    def open_call(self, call: ToolUseContent) -> None:
        self._open(call, arguments="")
        self._expect("response.function_call_arguments.delta")

    def delta(self, text: str) -> None:
        self._pieces.append(text)
        self.output.append(self.template % (b"%d" % self._count, json.encode(text)))
        self._count += 1

    def close(self) -> None:
        item, text, where = self._item, "".join(self._pieces), self._where()
        if item["type"] == "message":
            part = item["content"][0]
            part["text"], where["content_index"] = text, 0
            self._send("response.output_text.done", **where, text=text, logprobs=[])
            self._send("response.content_part.done", **where, part=part)
        else:
            item["arguments"], where["name"] = text, item["name"]
            self._send("response.function_call_arguments.done", **where, arguments=text)
        self._item_done()

    def _item_done(self) -> None:
        self._send("response.output_item.done", output_index=len(self._items), item=self._item)
        self._items.append(self._item)

    def block(self, block: Content) -> None:
        self._open(block)
        self._item_done()

    def finish(self, body: JsonDict) -> None:
        status = body["status"] if body["status"] in ("completed", "failed") else "incomplete"
        response = body | {"id": self._head["id"], "output": self._items}
        self._send(f"response.{status}", response=response)

    def fail(self, body: JsonDict) -> None:
        """The SDK raises on a member `error`; the reference has its fields in the event itself."""
        error = body["error"]
        self._send("error", code=error["type"], message=error["message"], param=None, error=error)


STREAMS: Final = StreamCodec(EventReader, EventWriter)
