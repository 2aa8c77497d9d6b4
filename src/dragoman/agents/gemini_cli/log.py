"""Folding Gemini CLI's log of changes into the messages that are left.

One cheap pass keeps only where each message and each patch of it lies.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import dropwhile
from typing import Any, Final

from msgspec import Struct, field

from dragoman.agents.gemini_cli.documents import document_in
from dragoman.agents.gemini_cli.records import listed, stored_calls
from dragoman.agents.lines import first_object, scanned, well_formed
from dragoman.agents.replay import (
    Other,
    report_withheld,
    text_or_none,
)
from dragoman.agents.rules import KEEP_DROPPED_TURN
from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.rules import REPLACE_HALF_SURROGATE
from dragoman.wire.source import Source

_ACKNOWLEDGEMENT: Final = "Got it. Thanks for the additional context!"
"""The reply that Gemini CLI puts after a summary. It is the only sure mark of a compaction."""
_ACKNOWLEDGED: Final = _ACKNOWLEDGEMENT.encode()
_PLAN_SWITCH: Final = b"Switched to Plan Mode."
_SHORT_LINE: Final = 400


class _Line(Struct, gc=False):
    id: Any = None
    type: Any = None
    settings: Any = field(default=None, name="$set")
    patch: Any = field(default=None, name="$patch")
    rewind_to: Any = field(default=None, name="$rewindTo")
    session: Any = field(default=None, name="sessionId")


class Call(Struct, gc=False):
    id: Any = None
    name: Any = None
    args: Any = None
    result: Any = None
    status: Any = None


class Spoken(Struct, gc=False, rename="camel"):
    """The members of a stored message that the conversation is made from."""

    id: Any = None
    type: Any = None
    timestamp: Any = None
    content: Any = None
    thoughts: Any = None
    model: Any = None
    tokens: Any = None
    tool_calls: list[Call | list[Any] | Other] | dict[str, Any] | Other = None

    def calls(self) -> list[Call]:
        calls = self.tool_calls
        return [call for call in calls if type(call) is Call] if type(calls) is list else []


_LINE: Final = json.TypedDecoder[object](_Line | list[Any] | Other)
_SPOKEN: Final = json.TypedDecoder[Spoken](Spoken)
_WHOLE: Final = json.TypedDecoder[JsonDict](dict)


class Span(Struct, gc=False):
    """A line, and the keys that lead to a value in it."""

    number: int
    offset: int
    size: int
    path: tuple[str | int, ...] = ()

    def at(self, *keys: str | int) -> Span:
        return Span(self.number, self.offset, self.size, self.path + keys)


class Entry(Struct, gc=False):
    """A message. `index` is that of the record that last held it alone, if one ever did."""

    span: Span
    index: int
    speaker: str | None
    patches: list[Span] = []
    is_summary: bool = False


class Log:
    def __init__(self, source: Source, lowering: Lowering, compactions: int | None = None) -> None:
        self._source, self._lowering, self._limit = source, lowering, compactions
        self._live: dict[int, Entry] = {}
        self._withheld: Counter[object] = Counter()
        self._added = 0
        self._is_compacting = False
        self._copies: list[int] = []
        self._originals: dict[int, int] = {}
        self._line_at = lru_cache(maxsize=4)(self._read_line)
        self._dropped: dict[int, Entry] = {}
        self._before_dropped: int | None = None
        """The last message that was left when Gemini CLI dropped those of `_dropped`."""
        self.plan_switch = -1
        """The index of the last record in which the user switched to plan mode."""
        self.header: JsonDict = {}
        self.compactions = 0
        self.document = document_in(source)
        if self.document is None:
            self._scan()
        else:
            self._fold_document(self.document)
        self._end_compaction()
        self.restored = self._restore_dropped_turns()
        """The hashed ids of the messages that Gemini CLI dropped, but that count here."""

    def speaking(self) -> list[Entry]:
        """The messages that are left, of the two sides."""
        return [entry for entry in self._live.values() if entry.speaker]

    def messages(self) -> Iterator[tuple[Entry, Spoken, bool]]:
        """Each message that speaks, as patched, and whether a reply follows it."""
        entries = self.speaking()
        speakers = [entry.speaker for entry in entries[1:]]
        for entry, following in zip(entries, [*speakers, None], strict=False):
            if (message := self._read(entry)) is not None:
                yield entry, message, following == "gemini"

    def report(self) -> None:
        live = len(self.speaking())
        withheld = {**self._withheld, "replaced, rewound or compacted": self._added - live}
        report_withheld(withheld, live, self._lowering)

    def _read(self, entry: Entry) -> Spoken | None:
        span, message = entry.span, None
        if not span.path:
            line = self._source.read_at(span.offset, span.size)
            message = well_formed(_SPOKEN, line, span.number, self._lowering)
        elif (wire := self._value_at(span)) is not None:
            message = json.from_builtins(wire, Spoken)
        if message is not None:
            for patch in entry.patches:
                _apply(self._value_at(patch) or {}, message)
        return message

    def _value_at(self, span: Span) -> Json:
        value: Json = self.document or self._line_at(span.number, span.offset, span.size)
        for key in span.path if value else ():
            value = value[key]
        return value

    def _read_line(self, number: int, offset: int, size: int) -> Json:
        line = self._source.read_at(offset, size)
        return well_formed(_WHOLE, line, number, self._lowering)

    def _fold_document(self, document: JsonDict) -> None:
        if json.holds_half_surrogate(document):
            self._lowering.step(REPLACE_HALF_SURROGATE)
            self.document = document = json.replace_half_surrogates(document)
        self._set(document, Span(1, 0, 0), replaces=False)

    def _scan(self) -> None:
        withheld = self._withheld
        for number, offset, line, record in scanned(self._source, _LINE, self._lowering):
            span = Span(number, offset, len(line))
            if type(record) is not _Line:
                withheld[None] += 1
            elif type(record.id) is str and record.patch is None and record.rewind_to is None:
                marked = span.size < _SHORT_LINE and _ACKNOWLEDGED in line
                wire = first_object([line]) if marked else None
                if record.type == "info" and _PLAN_SWITCH in line:
                    self.plan_switch = number - 1
                self._add(record.id, record.type, span, number - 1, wire)
            else:
                withheld[self._change(record, span, line)] += 1

    def _change(self, record: _Line, span: Span, line: bytes) -> str | None:
        """Apply a record that is no message. Gives its kind."""
        if type(record.rewind_to) is str:
            self._end_compaction()
            self._rewind(hash(record.rewind_to))
            return "$rewindTo"
        if type(record.patch) is dict:
            self._patch(record.patch, span)
            return "$patch"
        if type(record.settings) is dict:
            self._end_compaction()
            self._set(record.settings, span, replaces=True)
            return "$set"
        if type(record.session) is str:
            self._set(first_object([line]), span, replaces=False)
            return "header"
        return None

    def _add(self, message_id: str, kind: object, span: Span, index: int, wire: Json) -> None:
        """`wire` is the whole message, if it may be the acknowledgement of a summary."""
        key, live = hash(message_id), self._live
        speaker = "user" if kind == "user" else "gemini" if kind == "gemini" else None
        if speaker is None:
            self._withheld[text_or_none(kind)] += 1
        else:
            self._added += 1
        if (known := live.get(key)) is not None:
            index = known.index if span.path else index
            live[key] = Entry(span, index, speaker, [], known.is_summary)
            return
        if key in self._originals:
            return
        if wire is not None and live and not self._is_compacting and _acknowledges(wire):
            live[next(reversed(live))].is_summary = self._is_compacting = True
            self.compactions += 1
        if self._is_compacting and self._limit is not None and self.compactions > self._limit:
            self._copies.append(key)
        else:
            live[key] = Entry(span, index, speaker)

    def _end_compaction(self) -> bool:
        """Close the compaction under way, if any. Gives whether it is one that does not apply."""
        self._is_compacting = False
        if not self._copies:
            return False
        # A later rewind names a copy. The copies are of the last messages before the summary.
        first, last = _spoken(self._live.items()), _spoken(reversed(self._live.items()))
        self._originals.update(dict.fromkeys(self._copies, next(first, 0)))
        self._originals.update(zip(reversed(self._copies[1:]), last, strict=False))
        self._copies.clear()
        return True

    def _rewind(self, key: int) -> None:
        """Remove a message and all after it. Like Gemini CLI, remove all if it is unknown."""
        key = self._originals.get(key, key)
        removed = []
        for each in reversed(self._live):
            removed.append(each)
            if each == key:
                break
        self._remove(removed[::-1])

    def _remove(self, keys: list[int]) -> None:
        last = self._last_spoken()
        removed = {key: self._live.pop(key) for key in keys if key in self._live}
        if last in removed and self._is_interrupted_turn([*removed.values()]):
            if self._last_spoken() != self._before_dropped:
                self._dropped, self._before_dropped = {}, self._last_spoken()
            self._dropped |= removed

    def _last_spoken(self) -> int | None:
        return next((key for key in reversed(self._live) if self._live[key].speaker), None)

    def _is_interrupted_turn(self, entries: list[Entry]) -> bool:
        """Whether these are one turn that ends on results, to which the model never replied.

        Gemini CLI drops such a turn when its request is cancelled. What a user rewinds ends on a
        reply.
        """
        spoken = [entry for entry in entries if entry.speaker]
        exchange = list(dropwhile(lambda entry: entry.speaker == "user", spoken))
        if not exchange or exchange[-1].speaker != "user":
            return False
        return all(self._holds_results(entry) for entry in exchange if entry.speaker == "user")

    def _holds_results(self, entry: Entry) -> bool:
        return b'"functionResponse"' in self._source.read_at(entry.span.offset, entry.span.size)

    def _restore_dropped_turns(self) -> set[int]:
        """Put the dropped turns back, unless the model has replied since, or they were rewound."""
        keys = list(self._live) if self._dropped else []
        if not self._dropped or self._before_dropped not in (None, *keys):
            return set()
        start = 0 if self._before_dropped is None else keys.index(self._before_dropped) + 1
        if any(self._live[key].speaker == "gemini" for key in keys[start:]):
            return set()
        self._lowering.step(KEEP_DROPPED_TURN, f"/{next(iter(self._dropped.values())).index}")
        self._live |= self._dropped
        self._reorder(keys[start:])
        return set(self._dropped)

    def _patch(self, patch: JsonDict, span: Span) -> None:
        self._update(patch, span.at("$patch"))
        for position, update in enumerate(listed(patch.get("updates"))):
            self._update(update, span.at("$patch", "updates", position))
        if not self._end_compaction():
            self._remove(_keys(patch.get("removeIds")))
            self._reorder(_keys(patch.get("orderIds")))

    def _update(self, update: Json, span: Span) -> None:
        named = update.get("id") if type(update) is dict else None
        if type(named) is str and (entry := self._live.get(hash(named))) is not None:
            entry.patches.append(span)

    def _reorder(self, keys: list[int]) -> None:
        """Move messages to the end, in this order."""
        for key in keys:
            if key in self._live:
                self._live[key] = self._live.pop(key)

    def _set(self, members: JsonDict, span: Span, *, replaces: bool) -> None:
        self.header.update(members)
        if type(messages := self.header.pop("messages", None)) is not list:
            return
        within = span.at("$set", "messages") if replaces else span.at("messages")
        keys = []
        for position, wire in enumerate(messages):
            if type(wire) is dict and type(wire.get("id")) is str:
                index = position if self.document else span.number - 1
                self._add(wire["id"], wire.get("type"), within.at(position), index, wire)
                keys.append(hash(wire["id"]))
            else:
                self._withheld[None] += 1
        self._end_compaction()
        if replaces and not self._originals:
            self._live = {key: self._live[key] for key in keys}


def _spoken(entries: Iterable[tuple[int, Entry]]) -> Iterator[int]:
    return (key for key, entry in entries if entry.speaker and not entry.is_summary)


def _acknowledges(wire: JsonDict) -> bool:
    """A reply that a model gave has thoughts, if only an empty list of them."""
    return wire.get("content") == [{"text": _ACKNOWLEDGEMENT}] and "thoughts" not in wire


def _keys(ids: Json) -> list[int]:
    return [hash(each) for each in listed(ids) if type(each) is str]


def patched_results(patch: JsonDict) -> dict[str, Json]:
    """New results by the `repr` of their call's id, which may be any JSON."""
    return {
        repr(each.get("id")): each["result"] for each in stored_calls(patch) if "result" in each
    }


def _apply(patch: JsonDict, message: Spoken) -> None:
    message.content = patch.get("content", message.content)
    results = patched_results(patch)
    for call in message.calls() if results else ():
        call.result = results.get(repr(call.id), call.result)
