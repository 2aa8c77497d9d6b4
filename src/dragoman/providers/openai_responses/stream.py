"""The Responses API's stream: numbered items, each told in deltas and then whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final

from dragoman.ir.content import Content, TextContent, ToolUseContent
from dragoman.ir.json import JsonDict
from dragoman.ir.stream import ArgumentsDelta, BlockDone, CallStarted, StreamEvent, TextDelta
from dragoman.providers.codec import ApiCodec
from dragoman.providers.framing import frame
from dragoman.providers.openai_responses.response import ITEMS, output_item
from dragoman.providers.streaming import CallWriter, Pieces, Reader, extend, numbered, settled

_ENDS: Final = ("response.completed", "response.incomplete", "response.failed")
_ITEM_DELTAS: Final = {
    "response.function_call_arguments.delta": "arguments",
    "response.mcp_call_arguments.delta": "arguments",
    "response.custom_tool_call_input.delta": "input",
    "response.code_interpreter_call_code.delta": "code",
}
_PART_DELTAS: Final = {
    "response.output_text.delta": ("content", "output_text", "text"),
    "response.refusal.delta": ("content", "refusal", "refusal"),
    "response.reasoning_text.delta": ("content", "reasoning_text", "text"),
    "response.reasoning_summary_text.delta": ("summary", "summary_text", "text"),
}
"""For each event, the item's array of parts, the part's type, and the member that grows."""


class EventReader(Reader):
    def __init__(self, codec: ApiCodec) -> None:
        super().__init__(codec)
        self._items: dict[int, JsonDict] = {}
        self._done: set[int] = set()

    def feed(self, event: JsonDict) -> Iterable[StreamEvent]:
        kind = event.get("type")
        if kind in _PART_DELTAS:
            return self._part_delta(event, *_PART_DELTAS[kind])
        if kind in _ITEM_DELTAS:
            index = event["output_index"]
            extend(item := self._items[index], _ITEM_DELTAS[kind], event["delta"])
            return (
                (ArgumentsDelta((index, 0), event["delta"]),)
                if item["type"] == "function_call"
                else ()
            )
        if kind == "response.output_item.added":
            return self._added(
                numbered(event, "output_index", len(self._items)), settled(event["item"])
            )
        if kind == "response.output_item.done":
            return self._finished(numbered(event, "output_index", len(self._done)), event["item"])
        if kind == "error" or (kind is None and "error" in event):
            error = event.get("error") or {
                key: event.get(key) for key in ("message", "code", "param")
            }
            self.failure = {"error": error}
        elif type(event.get("response")) is dict:
            self.body = {"object": "response", **event["response"]}
            if kind in _ENDS:
                return self._end(kind)
        return ()

    def _added(self, index: int, item: JsonDict) -> Iterable[StreamEvent]:
        self._items[index] = item
        if item.get("type") != "function_call":
            return ()
        call = ToolUseContent(item.get("call_id"), item["name"], namespace=item.get("namespace"))
        return CallStarted((index, 0), call), ArgumentsDelta(
            (index, 0), item.get("arguments") or ""
        )

    def _part_delta(
        self, event: JsonDict, array: str, tag: str, member: str
    ) -> Iterable[StreamEvent]:
        index, position = event["output_index"], event.get(f"{array}_index", 0)
        item = self._items[index]
        parts = item[array] = item.get(array) or []
        if position >= len(parts):
            parts.append({"type": tag})
        extend(parts[min(position, len(parts) - 1)], member, event["delta"])
        return (TextDelta((index, position), event["delta"]),) if item["type"] == "message" else ()

    def _finished(self, index: int, item: JsonDict) -> Iterable[StreamEvent]:
        self._items[index] = item
        self._done.add(index)
        blocks = ITEMS.lift(item).content
        return [BlockDone((index, position), block) for position, block in enumerate(blocks)]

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
    def __init__(self, codec: ApiCodec) -> None:
        super().__init__(codec)
        self._count = 0
        self._head: JsonDict = {}
        self._output: list[JsonDict] = []
        self._item: JsonDict = {}
        self._pieces = Pieces()

    def _event(self, name: str, /, **members: object) -> bytes:
        self._count += 1
        return frame({"type": name, "sequence_number": self._count - 1, **members}, name)

    def _item_event(self, name: str, /, **members: object) -> bytes:
        where = {"item_id": self._item["id"], "output_index": len(self._output)}
        return self._event(f"response.{name}", **where, **members)

    def start(self, head: JsonDict) -> Iterator[bytes]:
        self._head = head | {"status": "in_progress", "usage": None}
        yield self._event("response.created", response=self._head)
        yield self._event("response.in_progress", response=self._head)

    def _open(self, block: Content, **so_far: object) -> bytes:
        index, self._pieces = len(self._output), Pieces()
        self._item = output_item(block, self._head["id"], index)
        item = self._item | {"status": "in_progress", **so_far}
        return self._event("response.output_item.added", output_index=index, item=item)

    def open_text(self) -> Iterator[bytes]:
        yield self._open(TextContent(""), content=[])
        yield self._item_event("content_part.added", content_index=0, part=self._item["content"][0])

    def text(self, text: str) -> Iterator[bytes]:
        self._pieces.append(text)
        yield self._item_event("output_text.delta", content_index=0, delta=text, logprobs=[])

    def open_call(self, call: ToolUseContent) -> Iterator[bytes]:
        yield self._open(call, arguments="")

    def arguments(self, text: str) -> Iterator[bytes]:
        self._pieces.append(text)
        yield self._item_event("function_call_arguments.delta", delta=text)

    def close(self) -> Iterator[bytes]:
        item, text = self._item, self._pieces.text()
        if item["type"] == "message":
            part = item["content"][0]
            part["text"] = text
            yield self._item_event("output_text.done", content_index=0, text=text, logprobs=[])
            yield self._item_event("content_part.done", content_index=0, part=part)
        else:
            item["arguments"] = text
            yield self._item_event(
                "function_call_arguments.done", name=item["name"], arguments=text
            )
        yield self._item_done()

    def _item_done(self) -> bytes:
        self._output.append(self._item)
        index = len(self._output) - 1
        return self._event("response.output_item.done", output_index=index, item=self._item)

    def block(self, block: Content) -> Iterator[bytes]:
        yield self._open(block)
        yield self._item_done()

    def finish(self, body: JsonDict) -> Iterator[bytes]:
        status = body["status"] if body["status"] in ("completed", "failed") else "incomplete"
        response = body | {"id": self._head["id"], "output": self._output}
        yield self._event(f"response.{status}", response=response)

    def fail(self, body: JsonDict) -> Iterator[bytes]:
        """The SDK raises on a member `error`; the reference has its fields in the event itself."""
        error = body["error"]
        yield self._event(
            "error", code=error["type"], message=error["message"], param=None, error=error
        )
