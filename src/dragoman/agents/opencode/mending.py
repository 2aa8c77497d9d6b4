"""Repairs in an OpenCode export. A record's index is its position among the `messages`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import Final

from msgspec.structs import replace

from dragoman.agents.mending import (
    MALFORMED,
    REPEATED_RECORD,
    Correction,
    Mender,
    Replacements,
)
from dragoman.agents.opencode.document import MESSAGES, export_in, members_of
from dragoman.agents.opencode.reader import is_cut_short
from dragoman.agents.opencode.session import decode_session
from dragoman.agents.opencode.timeline import Timeline
from dragoman.agents.replay import unheeded
from dragoman.history.content import is_blank
from dragoman.ir.content import Content, ToolUseContent
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.signatures import ANTHROPIC

_IDS: Final = ("id", "sessionID", "messageID")


class OpenCodeMender(Mender):
    has_lines = False

    @cached_property
    def _export(self) -> JsonDict:
        return export_in(self.source)

    def pointer(self, index: int) -> str:
        return f"{MESSAGES}/{index}"

    def corrections(self) -> Iterator[Correction]:
        """An import stops at a part without a type, and skips one whose id is taken."""
        taken: set[str] = set()
        for index, wire in enumerate(self._export["messages"]):
            parts = wire.get("parts") if type(wire) is dict else None
            if type(parts) is not list or "role" not in members_of(wire.get("info")):
                yield Correction(index, MALFORMED, "it is not a message", None)
                continue
            wire = wire | {"parts": [dict(part) for part in parts if _is_whole(part, wire["info"])]}
            if len(wire["parts"]) < len(parts):
                yield Correction(index, MALFORMED, "a part is damaged", wire)
            for part in wire["parts"]:
                if (key := part.get("id")) and str(key) in taken:
                    while str(part["id"]) in taken:
                        part["id"] = f"{part['id']}0"
                    reason = f"an earlier part has the id {key}, so this one is lost"
                    yield Correction(index, REPEATED_RECORD, reason, wire)
                taken.add(str(part.get("id")))

    def live(self) -> Iterator[tuple[int, Json]]:
        session = decode_session(self.source, unheeded())
        for index in Timeline(session, unheeded()).live(None)[0]:
            entry = session.messages[index]
            if entry.info.error.name is None or is_cut_short(entry):
                yield index, self._export["messages"][index]

    def messages(self, wire: Json) -> Sequence[Message]:
        """OpenCode leaves a blank text in a reply that was stopped."""
        if not wire["info"].get("error"):
            stored = super().messages(wire)
            return [each for each in stored if each.content or type(each) is ToolResultMessage]
        messages: list[Message] = []
        for message in super().messages(wire):
            if isinstance(message, ToolResultMessage):
                messages.append(message)
            elif said := tuple(filterfalse(is_blank, message.content)):
                messages.append(replace(message, content=said))
        return messages

    def needs_signatures(self, wire: Json) -> bool:
        return bool(wire["info"].get("providerID") == ANTHROPIC)

    def rewritten(
        self, wire: Json, kept: Sequence[Message], added: Sequence[ToolResultMessage]
    ) -> list[Json]:
        if not kept:
            emptied = replace(self.messages(wire)[0], content=())
            return [self.holding(wire, [emptied])]
        message, *results = kept
        answered = {result.tool_call_id for result in added}
        if answered and type(message) is AssistantMessage:
            blocks = tuple(_awaiting(block, answered) for block in message.content)
            message = replace(message, content=blocks)
        record = self.holding(wire, [message, *results, *added])
        _complete(record, wire)
        return [record]

    def written(self, replacements: Replacements) -> Iterator[bytes]:
        messages = enumerate(self._export["messages"])
        wires = [new for index, old in messages for new in replacements.get(index, [old])]
        return self.codec.encode([self._export | {"messages": []}, *wires])


def _is_whole(part: Json, info: JsonDict) -> bool:
    if members_of(part).get("type") == "tool":
        return type(part.get("state")) is dict and info["role"] == "assistant"
    return "type" in members_of(part)


def _awaiting(block: Content, answered: set[str | None]) -> Content:
    """A call without its mark of having no result, if it now has one."""
    if type(block) is ToolUseContent and block.id in answered:
        return replace(block, extensions=replace(block.extensions, layout=()))
    return block


def _complete(record: JsonDict, old: JsonDict) -> None:
    """Gives a new part the ids of the one that it replaces, and a new result its times."""
    kept = [part.get("id") for part in record["parts"]]
    gone = [part for part in reversed(old["parts"]) if part.get("id") not in kept]
    gone.sort(key=lambda part: part["type"] not in ("text", "reasoning"))
    created = members_of(old["info"].get("time")).get("created", 0)
    for part in record["parts"]:
        if "id" not in part and gone:
            replaced = gone.pop()
            part |= {key: replaced[key] for key in _IDS if key in replaced}
        if (state := members_of(part.get("state"))).get("status") == "error":
            time = members_of(state.get("time"))
            start = time.get("start", created)
            part["state"] = state | {"time": {"start": start, "end": start} | time}
