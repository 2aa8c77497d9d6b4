"""Folding Gemini CLI's log of changes into the messages that are left.

A message usually has a line of its own, whose index is its own. It may also lie in a list, in a
`$set` record or in the older layout's one document, and later lines may patch it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import count, dropwhile, groupby, islice, repeat, takewhile
from typing import Any, Final, NamedTuple

from msgspec import UNSET, Struct, field

from dragoman.agents.gemini_cli.documents import document_in
from dragoman.agents.gemini_cli.records import ANSWERS, answers_in, listed, stored_calls
from dragoman.agents.lines import first_object
from dragoman.agents.replay import Scalar, text_or_none
from dragoman.agents.rules import KEEP_DROPPED_TURN
from dragoman.agents.state import Mode
from dragoman.agents.storage.event_log import NONE, EventLog
from dragoman.agents.timeline import Encoder, Replacements
from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict

_ACKNOWLEDGEMENT: Final = [{"text": "Got it. Thanks for the additional context!"}]
"""The reply that Gemini CLI puts after a summary. It is the only sure mark of a compaction."""
_SPEAKERS: Final = ("user", "gemini")


class Line(Struct, gc=False):
    id: Any = None
    type: Any = None
    thoughts: Any = UNSET
    settings: Any = field(default=None, name="$set")
    patch: Any = field(default=None, name="$patch")
    rewind_to: Any = field(default=None, name="$rewindTo")
    session: Any = field(default=None, name="sessionId")


class Location(NamedTuple):
    """A line's index, and the keys that lead to an object in it."""

    line: int
    path: tuple[str | int, ...] = ()


class Entry(Struct, gc=False):
    """A message. Its `speaker` is None if it is only for the screen."""

    index: int
    speaker: str | None
    is_summary: bool = False


class GeminiTimeline(EventLog):
    outline = json.TypedDecoder(Line | list[Any] | Scalar)
    repeats_records = True

    def begin(self) -> None:
        self.header: JsonDict = {}
        self.plan_switch = NONE
        """The index of the last record in which the user switched to plan mode."""
        self.restored: set[int] = set()
        """The hashed ids of the messages that Gemini CLI dropped, but that count here."""
        self._entries: dict[int, Entry] = {}
        """The messages in order, by the hashes of their ids."""
        self._in_lists: dict[int, Location] = {}
        self._patches: dict[int, list[Location]] = {}
        self._spare_indexes = count(NONE - 1, -1)
        self._first_lines: dict[int, int] = {}
        """For a message with a spare index, the line that first held it."""
        self._added = 0
        self._is_compacting = False
        self._copies: list[int] = []
        self._originals: dict[int, int] = {}
        self._dropped: dict[int, Entry] = {}
        self._before_dropped: int | None = None
        self._cached_line = lru_cache(maxsize=4)(super().record)

    def scan(self) -> None:
        self.document = document_in(self.source)
        if self.document is None:
            super().scan()
        else:
            self._set(self.document, 0)

    def take(self, index: int, record: Any) -> None:
        if type(record) is not Line:
            self.withheld[None] += 1
        elif type(record.rewind_to) is str:
            self.withheld["$rewindTo"] += 1
            self._end_compaction()
            self._rewind_to(hash(record.rewind_to))
        elif type(record.patch) is dict:
            self.withheld["$patch"] += 1
            self._patch(record.patch, index)
        elif type(record.id) is str:
            # A reply that a model gave has thoughts, if only an empty list of them.
            is_by_the_program = record.type != "user" and record.thoughts is UNSET
            wire = self._cached_line(index) if is_by_the_program else {}
            self._add(hash(record.id), record.type, index, wire)
        elif type(settings := record.settings) is dict:
            self.withheld["$set"] += 1
            self._end_compaction()
            self._set(settings, index, "$set")
        elif type(record.session) is str:
            self.withheld["header"] += 1
            self._set(self._cached_line(index), index)
        else:
            self.withheld[None] += 1

    def finish(self) -> None:
        self._end_compaction()
        self._restore_dropped_turns()
        spoken = [entry for entry in self._entries.values() if entry.speaker]
        self.live.extend(entry.index for entry in spoken)
        self.summaries = {entry.index for entry in spoken if entry.is_summary}
        self.withheld["replaced, rewound or compacted"] = self._added - len(spoken)
        opening = self.document or first_object(line for _, _, line in self.source.lines())
        self.lacks_header = "sessionId" not in opening
        self.state.mode = None if self.plan_switch == NONE else Mode.PLAN

    # Folding

    def _add(self, key: int, kind: Json, index: int, wire: JsonDict) -> None:
        """`wire` is the whole message, if the program itself may have written it."""
        entries, speaker = self._entries, kind if kind in _SPEAKERS else None
        if speaker is not None:
            self._added += 1
        else:
            self.withheld[text_or_none(kind)] += 1
            if wire.get("content") == "Switched to Plan Mode.":
                self.plan_switch = self.first_line(index)
        if (known := entries.get(key)) is not None:
            known.index, known.speaker = index, speaker
            return
        if key in self._originals:
            return
        acknowledges = wire.get("content") == _ACKNOWLEDGEMENT and "thoughts" not in wire
        if acknowledges and entries and not self._is_compacting:
            entries[next(reversed(entries))].is_summary = self._is_compacting = True
            self.compactions += 1
        limit = self.compactions_to_apply
        if self._is_compacting and limit is not None and self.compactions > limit:
            self._copies.append(key)
        else:
            entries[key] = Entry(index, speaker)

    def _set(self, members: JsonDict, line: int, *path: str) -> None:
        """Take in a header, or the members at `path` of a `$set`, whose messages replace all."""
        self.header.update(members)
        if type(messages := self.header.pop("messages", None)) is not list:
            return
        keys = []
        for position, wire in enumerate(messages):
            if type(wire) is not dict or type(wire.get("id")) is not str:
                self.withheld[None] += 1
                continue
            keys.append(key := hash(wire["id"]))
            if known := self._entries.get(key):
                index = known.index
                self._patches.pop(index, None)
            elif self.document is not None:
                index = position
            else:
                self._first_lines[index := next(self._spare_indexes)] = line
            self._in_lists[index] = Location(line, (*path, "messages", position))
            self._add(key, wire.get("type"), index, wire)
        self._end_compaction()
        if path and not self._originals:
            self._entries = {key: self._entries[key] for key in keys}

    def _patch(self, patch: JsonDict, line: int) -> None:
        self._note_update(patch, Location(line, ("$patch",)))
        for position, update in enumerate(listed(patch.get("updates"))):
            self._note_update(update, Location(line, ("$patch", "updates", position)))
        if not self._end_compaction():
            self._remove(_keys(patch.get("removeIds")))
            self._move_to_end(_keys(patch.get("orderIds")))

    def _note_update(self, update: Json, at: Location) -> None:
        named = update.get("id") if type(update) is dict else None
        if type(named) is str and (entry := self._entries.get(hash(named))):
            self._patches.setdefault(entry.index, []).append(at)

    def _move_to_end(self, keys: list[int]) -> None:
        for key in keys:
            if key in self._entries:
                self._entries[key] = self._entries.pop(key)

    def _end_compaction(self) -> bool:
        """Close the compaction under way, if any. Gives whether it is one that does not apply."""
        self._is_compacting = False
        if not self._copies:
            return False
        # A later rewind names a copy. The copies are of the last messages before the summary.
        first, last = _spoken(self._entries.items()), _spoken(reversed(self._entries.items()))
        self._originals.update(dict.fromkeys(self._copies, next(first, 0)))
        self._originals.update(zip(reversed(self._copies[1:]), last, strict=False))
        self._copies.clear()
        return True

    def _rewind_to(self, key: int) -> None:
        """Remove a message and all after it. Like Gemini CLI, remove all if it is unknown."""
        key = self._originals.get(key, key)
        later = list(takewhile(lambda each: each != key, reversed(self._entries)))
        self._remove([key, *reversed(later)])

    def _remove(self, keys: list[int]) -> None:
        last = self._last_spoken()
        removed = {key: self._entries.pop(key) for key in keys if key in self._entries}
        if last in removed and self._is_interrupted_turn(removed.values()):
            if self._last_spoken() != self._before_dropped:
                self._dropped, self._before_dropped = {}, self._last_spoken()
            self._dropped |= removed

    def _last_spoken(self) -> int | None:
        return next(_spoken(reversed(self._entries.items())), None)

    def _is_interrupted_turn(self, entries: Iterable[Entry]) -> bool:
        """Whether these are one turn that ends on results, to which the model never replied.

        Gemini CLI drops such a turn when its request is cancelled. What a user rewinds ends on a
        reply.
        """
        spoken = (entry for entry in entries if entry.speaker)
        exchange = list(dropwhile(lambda entry: entry.speaker == "user", spoken))
        if not exchange or exchange[-1].speaker != "user":
            return False
        return all(answers_in(self._patched(e.index)) for e in exchange if e.speaker == "user")

    def _restore_dropped_turns(self) -> None:
        """Put the dropped turns back, unless the model has replied since, or they were rewound."""
        before = self._before_dropped
        if not self._dropped or not (before is None or before in self._entries):
            return
        later = list(takewhile(lambda key: key != before, reversed(self._entries)))
        if all(self._entries[key].speaker != "gemini" for key in later):
            first = next(iter(self._dropped.values())).index
            self.lowering.step(KEEP_DROPPED_TURN, f"/{self.first_line(first)}")
            self._entries |= self._dropped
            self._move_to_end(later[::-1])
            self.restored, self.state.has_dropped_turn = set(self._dropped), True

    # Reading

    def descriptions(self) -> Iterable[JsonDict]:
        return [self.header]

    def first_line(self, index: int) -> int:
        """The index of the line that a message came on, or its position in a document."""
        return self._first_lines.get(index, index)

    def read(
        self, indexes: Iterable[int], decoder: json.TypedDecoder[Json]
    ) -> Iterator[tuple[int, Json]]:
        for is_in_list, group in groupby(indexes, self._in_lists.__contains__):
            run = list(group)
            stored = zip(run, repeat(None)) if is_in_list else super().read(run, decoder)
            for index, wire in stored:
                if is_in_list or index in self._patches:
                    wire = self.well_formed(self.first_line(index), self._patched(index, wire))
                yield index, wire

    def record(self, index: int) -> JsonDict:
        """A message as patched. A reply with calls also lists the `ANSWERS` that follow it."""
        wire = self._patched(index)
        if stored_calls(wire):
            turn = takewhile(lambda entry: entry.speaker == "user", self._after(index))
            wire[ANSWERS] = [each for e in turn for each in answers_in(self._patched(e.index))]
        return wire

    def is_answered(self, index: int) -> bool:
        """Whether a reply comes right after a message."""
        return any(entry.speaker == "gemini" for entry in islice(self._after(index), 1))

    def _after(self, index: int) -> Iterator[Entry]:
        """The live messages that follow one."""
        spoken, positions = self._order
        return (spoken[later] for later in range(positions[index] + 1, len(spoken)))

    @cached_property
    def _order(self) -> tuple[list[Entry], dict[int, int]]:
        spoken = [entry for entry in self._entries.values() if entry.speaker]
        return spoken, {entry.index: position for position, entry in enumerate(spoken)}

    def _locations(self, index: int) -> list[Location]:
        """Where a message lies, and then each of its patches."""
        return [self._in_lists.get(index, Location(index)), *self._patches.get(index, ())]

    def _at(self, location: Location) -> JsonDict:
        return _follow(self.document or self._cached_line(location.line), location.path)

    def _patched(self, index: int, stored: JsonDict | None = None) -> JsonDict:
        wire = dict(stored or self._at(self._locations(index)[0]))
        for patch in map(self._at, self._patches.get(index, ())):
            if "content" in patch:
                wire["content"] = patch["content"]
            if results := {repr(c.get("id")): c for c in stored_calls(patch) if "result" in c}:
                wire["toolCalls"] = [
                    call | {"result": new["result"]}
                    if (new := results.get(repr(call.get("id"))))
                    else call
                    for call in stored_calls(wire)
                ]
        return wire

    # Repairing

    def _content_location(self, index: int) -> Location:
        first, *patches = self._locations(index)
        return next((at for at in reversed(patches) if "content" in self._at(at)), first)

    def line(self, index: int) -> int:
        return self._content_location(index).line + 1

    def pointer(self, index: int) -> str:
        return f"/{index}" if self.document is None else f"/messages/{index}"

    def written(self, replacements: Replacements, encode: Encoder) -> Iterator[bytes]:
        """A message is changed where it lies, and in the patches that would undo that."""
        lines: dict[int, JsonDict] = {}
        for index, (wire,) in replacements.items():
            locations, content_at = self._locations(index), self._content_location(index)
            for at in locations:
                stored = self._at(at)
                keys = wire.keys() if at == locations[0] else stored.keys() & {"toolCalls"}
                news = {key: wire[key] for key in keys if key in wire}
                news.pop(ANSWERS, None)
                news.pop("content", None)
                if at == content_at and "content" in wire:
                    news["content"] = wire["content"]
                if not json.equal(stored | news, stored):
                    if at.line not in lines:
                        lines[at.line] = self.document or super().record(at.line)
                    _follow(lines[at.line], at.path).update(news)
        if self.document is not None:
            return encode([self.document])
        return super().written({line: [wire] for line, wire in lines.items()}, encode)


def _follow(record: Json, path: tuple[str | int, ...]) -> JsonDict:
    for key in path if record else ():
        record = record[key]
    found: JsonDict = record
    return found


def _spoken(entries: Iterable[tuple[int, Entry]]) -> Iterator[int]:
    return (key for key, entry in entries if entry.speaker and not entry.is_summary)


def _keys(ids: Json) -> list[int]:
    return [hash(each) for each in listed(ids) if type(each) is str]
