"""Writing a conversation as pi's entries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Final

from dragoman.agents import rules as r
from dragoman.agents.destination import Destination, canonical_time
from dragoman.agents.lines import records_in
from dragoman.agents.pi.blocks import NAME, blocks_from
from dragoman.agents.pi.tree import Tree
from dragoman.agents.replay import unheeded
from dragoman.ir.content import ThinkingContent, ToolUseContent
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UserMessage,
)
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source

VERSION: Final = 3
IMPORTED: Final = "imported"
"""The provider of replies made elsewhere. pi shows another model's thinking, and never sends it."""
SUMMARY_TYPE: Final = "summary"

_COUNTS: Final = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
NO_USAGE: Final = {**_COUNTS, "totalTokens": 0, "cost": {**_COUNTS, "total": 0}}
"""pi crashes on a reply without usage, and a large count makes it compact at once."""

_lower_block: Final = blocks_from(NAME).lower


def compose(
    destination: Destination,
    messages: Iterable[Message],
    lowering: Lowering,
    base: Source | None = None,
) -> Iterator[Json]:
    writer = Writer(destination, lowering)
    provider, model, title = destination.provider, destination.model, None
    if base is None:
        yield writer.header()
    else:
        tree = Tree(base, unheeded())
        yield writer.header(tree.header)
        yield from (wire for wire in records_in(base, NAME) if wire != tree.header)
        writer.parent, title = tree.leaf_id(), tree.title
        if (chosen := tree.model())[0] not in (None, IMPORTED):
            provider, model = chosen
    yield from writer.entries(messages)
    # pi resumes with the last model named, and only that model is sent its own signatures.
    if writer.has_replied and provider and model:
        yield writer.model_change(provider, model)
    if destination.title and destination.title != title:
        yield writer.naming(destination.title)


class Writer:
    def __init__(self, destination: Destination, lowering: Lowering) -> None:
        self._destination, self._lowering = destination, lowering
        self._prefix = next(destination.ids("entry"))[:8]
        self._count = 0
        self._set_time(destination.time)
        self.parent: Json = None
        self.has_replied = False

    def header(self, old: JsonDict | None = None) -> JsonDict:
        """An `old` header keeps its version: pi brings the entries up to date itself."""
        destination = self._destination
        return {
            **(old or {"type": "session", "version": VERSION}),
            "id": destination.id,
            "timestamp": destination.time,
            "cwd": destination.cwd or (old or {}).get("cwd", ""),
        }

    def entries(self, messages: Iterable[Message]) -> Iterator[JsonDict]:
        """Neighbouring replies are joined, or pi would take the first one's calls for lost."""
        reply: list[Json] = []
        for message in messages:
            if reply and type(message) is not AssistantMessage:
                yield self._reply(reply)
                reply = []
            if message.timestamp is not None and message.timestamp != self._time:
                self._set_time(canonical_time(message.timestamp, self._time))
            if type(message) is AssistantMessage:
                self._add_blocks(message, reply)
            elif type(message) is ToolResultMessage:
                yield self._result(message)
            elif type(message) in (UserMessage, SystemMessage):
                yield self._said(message)
        if reply:
            yield self._reply(reply)

    def model_change(self, provider: str, model: str) -> JsonDict:
        return self._entry("model_change", "provider", provider) | {"modelId": model}

    def naming(self, title: str) -> JsonDict:
        return self._entry("session_info", "name", " ".join(title.split()))

    def _set_time(self, time: str) -> None:
        try:
            self._milliseconds = round(datetime.fromisoformat(time).timestamp() * 1000)
        except ValueError:
            self._milliseconds = 0  # a day that no month has
        self._time = time

    def _entry(self, kind: str, key: str, body: Json) -> JsonDict:
        self._count += 1
        parent, self.parent = self.parent, f"{self._prefix}{self._count:x}"
        return {
            "type": kind,
            "id": self.parent,
            "parentId": parent,
            "timestamp": self._time,
            key: body,
        }

    def _said(self, message: Message) -> JsonDict:
        content = list(map(_lower_block, message.content))
        kind = message.injected if type(message) is UserMessage else "note"
        if kind is not None:
            custom = {"customType": kind, "display": kind != "note"}
            return self._entry("custom_message", "content", content) | custom
        body = {"role": "user", "content": content, "timestamp": self._milliseconds}
        return self._entry("message", "message", body)

    def _result(self, message: ToolResultMessage) -> JsonDict:
        result = message.result
        body = {
            "role": "toolResult",
            "toolCallId": message.tool_call_id,
            "toolName": message.tool_name,
            "content": list(map(_lower_block, result.content)),
            "isError": result.is_error is True,
            "timestamp": self._milliseconds,
        }
        return self._entry("message", "message", body)

    def _add_blocks(self, message: AssistantMessage, reply: list[Json]) -> None:
        for index, block in enumerate(message.content):
            reply.append(wire := _lower_block(block))
            if type(block) is ToolUseContent:
                wire.setdefault("arguments", {})
            elif type(block) is ThinkingContent:
                self._lowering.step(r.THINKING_TO_SCREEN, message.place.block(index))

    def _reply(self, blocks: list[Json]) -> JsonDict:
        self.has_replied = True
        body = {
            "role": "assistant",
            "content": blocks,
            "api": IMPORTED,
            "provider": IMPORTED,
            "model": self._destination.model or "unknown",
            "usage": NO_USAGE,
            "stopReason": "toolUse" if "toolCall" in [b["type"] for b in blocks] else "stop",
            "timestamp": self._milliseconds,
        }
        return self._entry("message", "message", body)
