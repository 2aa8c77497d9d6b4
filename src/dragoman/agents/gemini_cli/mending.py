"""Repairs in Gemini CLI's log. A record here is a live message with its patches applied."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import takewhile
from typing import Final

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.gemini_cli.documents import document_in
from dragoman.agents.gemini_cli.log import Entry, Log, Span, patched_results
from dragoman.agents.gemini_cli.reader import is_command, parts_of
from dragoman.agents.gemini_cli.records import NAME, PARTS, stored_calls
from dragoman.agents.gemini_cli.writer import Writer
from dragoman.agents.mending import (
    REMOVED,
    Correction,
    Mender,
    Replacements,
)
from dragoman.agents.replay import unheeded
from dragoman.ir import json
from dragoman.ir.content import ToolResultContent, ToolUseContent
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage
from dragoman.ir.extensions import Extensions
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.place import NOWHERE
from dragoman.lowering.splitting import user_messages
from dragoman.wire.source import Source

_OWN: Final = Extensions(NAME)
_PATCHED: Final = frozenset({"content", "toolCalls"})


class GeminiMender(Mender):
    """An index counts the live messages, since a line may hold many and a message span lines."""

    def __init__(self, codec: TranscriptCodec, source: Source) -> None:
        super().__init__(codec, source)
        self._document = document_in(source)
        self.has_lines = self._document is None
        self._lines: dict[int, Json] = {}
        self._answered_later: dict[str, set[str]] = {}

    @cached_property
    def _entries(self) -> list[Entry]:
        return Log(self.source, unheeded()).speaking()

    def _at(self, span: Span) -> Json:
        """The object at a span. A change to it is a change to the line that `written` gives."""
        if self._document is None and span.number not in self._lines:
            self._lines[span.number] = json.decode(self.source.read_at(span.offset, span.size))
        found: Json = self._document or self._lines[span.number]
        for key in span.path:
            found = found[key]
        return found

    def _said_at(self, index: int) -> Span:
        entry = self._entries[index]
        return next((s for s in reversed(entry.patches) if "content" in self._at(s)), entry.span)

    def line(self, index: int) -> int:
        return self._said_at(index).number

    def pointer(self, index: int) -> str:
        return reduce(json.pointer, self._entries[index].span.path, "")

    def corrections(self) -> Iterator[Correction]:
        for index, wire in self.live():
            following = [entry.speaker for entry in self._entries[index : index + 2]]
            parts = parts_of(wire.get("content"))
            if following == ["user", "gemini"] and is_command(parts):
                wire["content"] = [parts[0] | {"thought": False}, *parts[1:]]
                wire.setdefault("displayContent", parts[0]["text"])
                reason = "it opens with / or ?, so Gemini CLI takes it for a command and drops it"
                yield Correction(index, "dropped-prompt", reason, wire)

    def missing_header(self) -> Json:
        if not self.has_lines or "sessionId" in self.opening():
            return None
        header = Writer(self.identity(), unheeded()).header()
        del header["lastUpdated"]  # Gemini CLI deletes a conversation that this shows to be old.
        return header

    def live(self) -> Iterator[tuple[int, Json]]:
        for index, entry in enumerate(self._entries):
            wire = self._folded(index)
            if entry.speaker == "gemini" and stored_calls(wire):
                later = range(index + 1, len(self._entries))
                turn = takewhile(lambda at: self._entries[at].speaker == "user", later)
                parts = [part for at in turn for part in parts_of(self._folded(at).get("content"))]
                self._answered_later[_key(wire["id"])] = set(_answered_ids(parts))
            yield index, wire
            self._lines.clear()

    def _folded(self, index: int) -> JsonDict:
        entry = self._entries[index]
        wire = dict(self._at(entry.span))
        for patch in map(self._at, entry.patches):
            wire |= {key: patch[key] for key in ("content",) if key in patch}
            results = patched_results(patch)
            for call in stored_calls(wire) if results else ():
                if (key := repr(call.get("id"))) in results:
                    call["result"] = results[key]
        return wire

    def messages(self, wire: Json) -> Sequence[Message]:
        """Results beside their calls are sent only where no later message holds them."""
        if wire["type"] == "user":
            return _user_side(parts_of(wire.get("content")))
        blocks = tuple(map(PARTS.lift, parts_of(wire.get("content"))))
        calls = [call for call in stored_calls(wire) if type(call.get("name")) is str]
        if not _is_spelled_out(wire):
            blocks += tuple(ToolUseContent(_id(c), c["name"], c.get("args", {})) for c in calls)
        messages: list[Message] = [AssistantMessage(blocks, extensions=_OWN)] if blocks else []
        answered = self._answered_later[_key(wire["id"])] if calls else ()
        for call in calls:
            if call.get("result") and _key(call.get("id")) not in answered:
                messages += _user_side(_result(call))
        return messages

    def rewritten(
        self, wire: Json, kept: Sequence[Message], added: Sequence[ToolResultMessage]
    ) -> list[Json]:
        if not kept:
            return [wire | {"type": "info", "content": REMOVED}]
        if wire["type"] == "user":
            return [wire | {"content": [part for message in kept for part in _lowered(message)]}]
        reply, *others = kept
        old = [b for b in self.messages(wire)[0].content if type(b) is ToolUseContent]
        new = [block for block in reply.content if type(block) is ToolUseContent]
        whole = _is_spelled_out(wire)
        said = tuple(b for b in reply.content if whole or type(b) is not ToolUseContent)
        if (parts := PARTS.lower_all(said)) != parts_of(wire.get("content")):
            wire = wire | {"content": parts}
        calls = _renamed(stored_calls(wire), old, new)
        _attach([*others, *added], calls)
        return [wire | {"toolCalls": calls} if calls else wire]

    def written(self, replacements: Replacements) -> Iterator[bytes]:
        changed: dict[int, list[Json]] = {}
        for index, (wire,) in replacements.items():
            entry = self._entries[index]
            said_at = self._said_at(index)
            for span in (entry.span, *entry.patches):
                stored = self._at(span)
                keys = wire.keys() if span is entry.span else wire.keys() & stored & _PATCHED
                news = {key: wire[key] for key in keys if key != "content" or span is said_at}
                if not json.equal(stored | news, stored):
                    stored |= news
                    changed[span.number - 1] = [self._lines.get(span.number)]
        if self._document is not None:
            return self.codec.encode([self._document])
        return super().written(changed)


def _user_side(parts: list[Json]) -> Sequence[Message]:
    return user_messages(tuple(map(PARTS.lift, parts)), NOWHERE, _OWN, _OWN)


def _key(id: Json) -> str:
    """The same for an id before and after half of a surrogate pair in it is replaced."""
    return repr(json.replace_half_surrogates(id))


def _id(call: JsonDict) -> str | None:
    return call["id"] if type(call.get("id")) is str else None


def _is_spelled_out(wire: JsonDict) -> bool:
    """Content that holds calls or thoughts is the whole reply."""
    parts = parts_of(wire.get("content"))
    return any(type(p) is dict and (p.get("functionCall") or p.get("thought")) for p in parts)


def _answered_ids(parts: list[Json]) -> Iterator[str]:
    for block in map(PARTS.lift, parts):
        if type(block) is ToolResultContent:
            yield _key(block.tool_use_id)


def _result(call: JsonDict) -> list[Json]:
    if type(call["result"]) is not str:
        return list(parts_of(call["result"]))
    response = {"id": call.get("id"), "name": call["name"], "response": {"output": call["result"]}}
    return [{"functionResponse": response}]


def _lowered(message: Message) -> list[Json]:
    if type(message) is ToolResultMessage:
        return [PARTS.lower_result(message.tool_call_id, message.tool_name, message.result)]
    return list(PARTS.lower_all(message.content))


def _renamed(
    calls: list[JsonDict], old: list[ToolUseContent], new: list[ToolUseContent]
) -> list[JsonDict]:
    """The stored calls under their new ids, and one for each call that was only in the content."""
    unmatched, renamed = calls.copy(), []
    for was, now in zip(old, new, strict=True):
        stored = next((call for call in unmatched if _id(call) == was.id), None)
        if stored is None:
            stored = {"name": now.name, "args": now.arguments() or {}}
        else:
            unmatched.remove(stored)
        if was.id != now.id:
            stored = _with_id(stored, was.id, now.id)
        renamed.append(stored | {"id": now.id, "name": now.name})
    return renamed + unmatched


def _with_id(call: JsonDict, old: str | None, new: str | None) -> JsonDict:
    """A call repeats its id in the result beside it."""
    return json.map_text(call, lambda text: new if new and text == old else text)


def _attach(messages: list[Message], calls: list[JsonDict]) -> None:
    """Stores each result beside its call, with the media or text that follows it."""
    by_id, holder = {_id(call): call for call in calls}, None
    for message in messages:
        if type(message) is ToolResultMessage:
            if (holder := by_id.get(message.tool_call_id)) is None:
                return  # It had no id, and went to an earlier call. The next round has ids.
            holder["status"] = "error" if message.is_error else holder.get("status", "success")
            holder["result"] = _lowered(message)
        elif holder is not None:
            holder["result"] += _lowered(message)
