"""Which entries pi would replay, and in what order.

One cheap pass keeps a few numbers an entry, in packed arrays. A parent always lies earlier in the
file, so there are no cycles.
"""

from __future__ import annotations

from array import array
from collections import Counter
from typing import Any, Final

from msgspec import UNSET, Struct

from dragoman.agents import rules as r
from dragoman.agents.lines import scanned
from dragoman.agents.replay import Other, report_withheld, text_or_none
from dragoman.agents.spans import Spans
from dragoman.agents.state import Mode
from dragoman.ir import json
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source


class _Message(Struct, gc=False, rename="camel"):
    role: Any = None
    stop_reason: Any = None
    exclude_from_context: Any = False


class _Line(Struct, gc=False, rename="camel"):
    type: Any = None
    id: Any = None
    parent_id: Any = UNSET
    message: _Message | list[Any] | Other = None


_LINE: Final = json.TypedDecoder[object](_Line | list[Any] | Other)

# What an entry is. Those up to `_COMPACTION` reach the model.
_SAID, _REPLY, _COMPACTION, _UNFINISHED, _MODEL, _EDIT, _SILENT = range(7)
_NONE: Final = -1
_KINDS: Final = {
    "custom_message": _SAID,
    "branch_summary": _SAID,
    "compaction": _COMPACTION,
    "model_change": _MODEL,
    "context_edit": _EDIT,
}
_READING_TOOLS: Final = {"read", "grep", "find", "ls"}
_SPEAKERS: Final = (
    "toolResult",
    "user",
    "bashExecution",
    "custom",
    "hookMessage",
    "branchSummary",
    "compactionSummary",
)


class Tree:
    """`chain` holds the nodes from the root to the last entry, and `live` those that speak."""

    def __init__(self, source: Source, lowering: Lowering, compactions: int | None = None) -> None:
        self._source, self._lowering = source, lowering
        self.spans = Spans(source)
        self._parents, self._kinds = array("q"), bytearray()
        self._nodes: dict[int, int] = {}
        self._bridged: set[int] = set()
        self._settings: set[int] = set()
        self._withheld: Counter[object] = Counter()
        self._header = self._naming = _NONE
        self.is_linear = True
        """Whether the file is of version 1, which has no ids and is replayed in its order."""
        self._scan()
        self.header = self.spans.record(self._header)
        self.title = text_or_none(self.spans.record(self._naming).get("name"))
        self.compactions = self._kinds.count(_COMPACTION)
        self.chain = self._walk()
        self.live, self.replacements = self._edited(self._compacted(compactions))
        self._nodes.clear()

    def leaf_id(self) -> json.Json:
        return self.spans.record(self.chain[-1]).get("id") if self.chain else None

    def model(self) -> tuple[str | None, str | None]:
        """The provider and model that pi would resume with."""
        for node in reversed(self.chain):
            if self._kinds[node] in (_REPLY, _UNFINISHED, _MODEL):
                entry = self.spans.record(node)
                named = entry if self._kinds[node] == _MODEL else entry.get("message", {})
                model = named.get("modelId") or named.get("model")
                return text_or_none(named.get("provider")), text_or_none(model)
        return None, None

    def mode(self) -> Mode | None:
        """pi plans through its `plan-mode` extension, and is read-only without tools that write."""
        is_planning, tools = False, set[str]()
        for node in filter(self._settings.__contains__, self.chain):
            match self.spans.record(node):
                case {"customType": "plan-mode", "data": {"enabled": enabled}}:
                    is_planning = enabled is True
                case {"message": dict(system)}:
                    tools -= _tool_names(system.get("toolsRemoved"))
                    tools |= _tool_names(system.get("toolsAdded"))
        if is_planning:
            return Mode.PLAN
        return Mode.READ_ONLY if tools and tools <= _READING_TOOLS else None

    def report(self) -> None:
        spoken = sum(map(self._kinds.count, (_SAID, _REPLY, _COMPACTION)))
        withheld = {**self._withheld, "abandoned or compacted": spoken - len(self.live)}
        report_withheld(withheld, len(self.live), self._lowering)

    def _scan(self) -> None:
        nodes, kinds, parents, add_span = self._nodes, self._kinds, self._parents, self.spans.add
        last = _NONE
        for number, offset, line, entry in scanned(self._source, _LINE, self._lowering):
            if type(entry) is not _Line:
                self._withheld[None] += 1
                continue
            node, kind = len(kinds), _kind_of(entry)
            named = entry.parent_id
            parent = nodes.get(hash(named)) if type(named) is str else None
            if parent is None or (self.is_linear and self._header != _NONE):
                parent = self._parent_unnamed(node, named, last)
            if type(entry.id) is str and nodes.setdefault(key := hash(entry.id), node) != node:
                self._lowering.step(r.REPEATED_RECORD_ID, f"/{number - 1}", f"line {number}")
                nodes[key] = node
            kinds.append(kind)
            parents.append(parent)
            add_span([number, offset, len(line)])
            if kind > _COMPACTION:
                self._note_silent(entry, node)
            if entry.type != "session":
                last = node
        self._leaf = last

    def _parent_unnamed(self, node: int, named: object, last: int) -> int:
        """The parent of an entry that names no earlier one. Only `null` starts a new root."""
        if self._header != _NONE and self.is_linear:
            return last
        if named is None or last == _NONE:
            return _NONE
        self._bridged.add(node)
        return last

    def _note_silent(self, entry: _Line, node: int) -> None:
        name = entry.type if type(entry.type) is str else None
        if name == "session" and self._header == _NONE:
            self._header = node
            self.is_linear = self.spans.record(node).get("version") in (None, 0, 1)
        elif name == "session_info":
            self._naming = node
        elif name == "message" and type(entry.message) is _Message:
            role = text_or_none(entry.message.role) or "untyped"
            name = "unfinished reply" if role == "assistant" else f"{role} message"
        if name in ("custom", "system message"):
            self._settings.add(node)
        self._withheld[name] += 1

    def _walk(self) -> array[int]:
        path, parents, node = array("Q"), self._parents, self._leaf
        while node != _NONE:
            path.append(node)
            node = parents[node]
        path.reverse()
        for node in sorted(self._bridged.intersection(path)) if self._bridged else ():
            number = self.spans.number(node)
            self._lowering.step(r.BRIDGE_PARENT_CHAIN, f"/{number - 1}", f"line {number}")
        return path

    def _node_of(self, entry_id: object) -> int:
        return self._nodes.get(hash(entry_id), _NONE) if type(entry_id) is str else _NONE

    def _compacted(self, compactions: int | None) -> array[int]:
        """The last summary that applies, the entries that it keeps, and all that follow it."""
        path, kinds = self.chain, self._kinds
        if not self.compactions:
            return path
        applied = [node for node, kind in enumerate(kinds) if kind == _COMPACTION][:compactions]
        summary = max(set(applied).intersection(path), default=_NONE)
        if summary == _NONE:
            return path
        entry, end = self.spans.record(summary), path.index(summary)
        first = entry.get("firstKeptEntryIndex") if self.is_linear else None
        if type(first) is not int:
            first = self._node_of(entry.get("firstKeptEntryId"))
        start = path.index(first) if first in path else end
        kept = [node for node in path[start:end] if kinds[node] != _COMPACTION]
        return array("Q", [summary, *kept]) + path[end + 1 :]

    def _edited(self, nodes: array[int]) -> tuple[array[int], dict[int, json.Json]]:
        """The nodes that speak and no edit removes, and new content by the number of its line."""
        kinds = self._kinds
        entries = [self.spans.record(node) for node in nodes if kinds[node] == _EDIT]
        edits = {self._node_of(edit.get("targetId")): edit.get("replacement") for edit in entries}
        removed = {node for node, replacement in edits.items() if replacement is None}
        live = [node for node in nodes if kinds[node] <= _COMPACTION and node not in removed]
        return array("Q", live), {
            self.spans.number(node): replacement.get("content")
            for node, replacement in edits.items()
            if node != _NONE and type(replacement) is dict
        }


def _tool_names(tools: json.Json) -> set[str]:
    listed = tools if type(tools) is list else ()
    return {str(tool.get("name")) for tool in listed if type(tool) is dict}


def _kind_of(entry: _Line) -> int:
    message = entry.message
    if type(message) is not _Message or entry.type != "message":
        return _KINDS.get(entry.type, _SILENT) if type(entry.type) is str else _SILENT
    if message.role == "assistant":
        return _UNFINISHED if message.stop_reason in ("aborted", "error") else _REPLY
    return _SAID if message.role in _SPEAKERS and not message.exclude_from_context else _SILENT
