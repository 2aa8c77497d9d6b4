"""Which records Claude Code would replay, and in what order.

One cheap pass keeps a few numbers a node, in packed arrays, so that no size of file is too big.
"""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Iterator
from typing import Any, Final

from msgspec import UNSET, Struct

from dragoman.ir import json
from dragoman.lowering.lowering import Lowering
from dragoman.transcripts import rules as r
from dragoman.transcripts.replay import Other, report_withheld, skip_damaged, text_or_none
from dragoman.transcripts.spans import Spans
from dragoman.wire.source import Source


class _Tagged(Struct, gc=False):
    type: Any = None


class _Message(Struct, gc=False):
    id: Any = None
    content: list[_Tagged | list[Any] | Other] | dict[str, Any] | Other = None


class _Line(Struct, gc=False, rename="camel"):
    type: Any = None
    subtype: Any = None
    uuid: Any = None
    parent_uuid: Any = UNSET
    is_sidechain: Any = False
    is_api_error_message: Any = False
    message: _Message | list[Any] | Other = None
    attachment: _Tagged | list[Any] | Other = None


_LINE: Final = json.TypedDecoder[object](_Line | list[Any] | Other)

# What a node is. Within one reply, this is also the order of replay.
_REPLY, _RESULT, _ASIDE, _PROMPT, _SILENT = range(5)
_NONE: Final = -1
_TITLES: Final = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
"""The records that name a conversation, each outranking those before it."""


class Tree:
    def __init__(self, source: Source, lowering: Lowering, compactions: int | None = None) -> None:
        self._source, self._lowering = source, lowering
        self._spans = Spans(source)
        self._parents, self._groups, self._reply_ids = array("q"), array("q"), array("q")
        self._kinds, self._sidechain = bytearray(), bytearray()
        self._nodes: dict[int, int] = {}
        self._unlinked: dict[int, object] = {}
        self._replaced: set[int] = set()
        self._boundaries: list[int] = []
        self._latest: dict[str, bytes] = {}
        self._withheld: Counter[object] = Counter()
        self._scan()
        self._bridged = self._link()
        self.compactions = len(self._boundaries)
        self.title = self._title()
        self.leaf = self._compact(self._leaf(), compactions)
        self._nodes.clear()
        self._live = self._order(self._chain())
        self.first = self._live[0] if self._live else _NONE

    def live_lines(self) -> Iterator[tuple[int, bytes]]:
        """The number and bytes of each line that speaks, in the order of replay."""
        return self._spans.lines(self._live)

    def record(self, node: int) -> json.JsonDict:
        return self._spans.record(node)

    def report(self) -> None:
        withheld = self._withheld.copy()
        withheld["abandoned or compacted"] = (
            len(self._kinds) - self._kinds.count(_SILENT) - len(self._live)
        )
        report_withheld(withheld, len(self._live), self._lowering)

    def _scan(self) -> None:
        decode, nodes, kinds = _LINE.decode, self._nodes, self._kinds
        groups, reply_ids = self._groups, self._reply_ids
        last_reply = _NONE
        for number, offset, line in self._source.lines():
            try:
                record = decode(line)
            except json.JsonError as error:
                skip_damaged(number, self._lowering, error)
                continue
            if type(record) is not _Line:
                self._withheld[None] += 1
                continue
            kind = _kind_of(record)
            if kind == _SILENT:
                name = record.type if type(record.type) is str else None
                self._withheld[name] += 1
                if type(record.uuid) is not str:
                    if name == "last-prompt" or name in _TITLES:
                        self._latest[name] = line
                    continue
            node = len(kinds)
            parent = (
                nodes.get(hash(record.parent_uuid), _NONE)
                if type(record.parent_uuid) is str
                else _NONE
            )
            if record.subtype == "compact_boundary":
                self._boundaries.append(node)
                self._latest.pop("last-prompt", None)
            elif parent == _NONE and (record.parent_uuid is not None or kind <= _RESULT):
                self._unlinked[node] = record.parent_uuid
            if type(record.uuid) is str:
                if (earlier := nodes.get(key := hash(record.uuid))) is not None:
                    self._lowering.step(r.REPEATED_RECORD_ID, f"/{number - 1}", f"line {number}")
                    self._replaced.add(earlier)
                nodes[key] = node
            # A group is one reply, split over records, with its results and what hangs off them.
            group, reply_id = node, 0
            if kind == _REPLY:
                assert type(record.message) is _Message
                reply_id = hash(record.message.id) if type(record.message.id) is str else node + 1
                for sibling in (parent, last_reply):
                    if sibling != _NONE and reply_ids[sibling] == reply_id:
                        group = groups[sibling]
                last_reply = node
            elif kind != _PROMPT and parent != _NONE and reply_ids[parent]:
                group, reply_id = groups[parent], reply_ids[parent]
            kinds.append(kind)
            groups.append(group)
            reply_ids.append(reply_id)
            self._parents.append(parent)
            self._sidechain.append(record.is_sidechain is True)
            self._spans.add((number, offset, len(line)))

    def _node_of(self, uuid: object) -> int:
        return self._nodes.get(hash(uuid), _NONE) if type(uuid) is str else _NONE

    def _link(self) -> set[int]:
        """Give a parent to each node that names a later or a lost one. Gives the latter kind."""
        bridged = set()
        for node, uuid in self._unlinked.items():
            parent = self._node_of(uuid)
            if parent in (_NONE, node):
                parent = self._before(node)
                bridged.add(node)
            self._parents[node] = parent
        return bridged

    def _before(self, node: int) -> int:
        """The node ahead of this one in the file, among the main ones or among the sub-agents'."""
        return self._sidechain.rfind(self._sidechain[node], 0, node)

    def _latest_member(self, kind: str, key: str) -> object:
        try:
            return json.decode(self._latest[kind]).get(key) if kind in self._latest else None
        except json.JsonError:
            return None

    def _title(self) -> str | None:
        titles = {
            kind: text_or_none(self._latest_member(kind, key)) for kind, key in _TITLES.items()
        }
        # Older versions also put the summaries of other conversations into a file.
        if self._node_of(self._latest_member("summary", "leafUuid")) == _NONE:
            del titles["summary"]
        return next(filter(None, reversed(titles.values())), None)

    def _leaf(self) -> int:
        """The last descendant of the node that `last-prompt` names, or else the last node."""
        sidechain, parents = self._sidechain, self._parents
        is_subagent = not any(
            kind != _SILENT and not side for kind, side in zip(self._kinds, sidechain, strict=True)
        )
        leaf = self._node_of(self._latest_member("last-prompt", "leafUuid"))
        if leaf == _NONE:
            return sidechain.rfind(is_subagent)
        descendants = {leaf}
        for node in range(leaf + 1, len(parents)):
            if sidechain[node] == is_subagent and (
                parents[node] in descendants or self._groups[node] == self._groups[leaf]
            ):
                descendants.add(leaf := node)
        return leaf

    def _compact(self, leaf: int, compactions: int | None) -> int:
        """Relink around each boundary. Gives the leaf, which moves if the summary was last."""
        ends = [*self._boundaries[1:], len(self._parents)]
        for count, (boundary, end) in enumerate(zip(self._boundaries, ends, strict=False)):
            record = self.record(boundary)
            if compactions is not None and count >= compactions:
                parent = self._node_of(record.get("logicalParentUuid"))
                self._parents[boundary] = (
                    parent if _NONE < parent < boundary else self._before(boundary)
                )
                continue
            self._parents[boundary] = _NONE
            anchor, preserved = self._preserved(record.get("compactMetadata"), boundary)
            if anchor == _NONE or not preserved:
                continue
            for node in range(boundary, end):
                if self._parents[node] == anchor:
                    self._parents[node] = preserved[-1]
            for parent, node in zip([anchor, *preserved], preserved, strict=False):
                self._parents[node] = parent
            leaf = preserved[-1] if leaf == anchor else leaf
        return leaf

    def _preserved(self, metadata: json.Json, boundary: int) -> tuple[int, list[int]]:
        """The nodes from before a boundary that replay after it, and the node that they follow."""
        if type(metadata) is not dict:
            return _NONE, []
        listed, segment = metadata.get("preservedMessages"), metadata.get("preservedSegment")
        if type(listed) is dict and type(listed.get("uuids")) is list:
            nodes = [
                node for node in map(self._node_of, listed["uuids"]) if _NONE < node < boundary
            ]
            return self._node_of(listed.get("anchorUuid")), nodes
        if type(segment) is not dict:
            return _NONE, []
        head, node = self._node_of(segment.get("headUuid")), self._node_of(segment.get("tailUuid"))
        walked: dict[int, None] = {}
        while _NONE < node < boundary and node not in walked and head not in walked:
            walked[node] = None
            node = self._parents[node]
        return self._node_of(segment.get("anchorUuid")), [
            *reversed(walked)
        ] if head in walked else []

    def _chain(self) -> array[int]:
        """The nodes from the leaf back to the root."""
        chain, seen, parents = array("q"), bytearray(len(self._parents)), self._parents
        node = self.leaf
        while node != _NONE:
            chain.append(node)
            seen[node] = True
            parent = parents[node]
            broken = node in self._bridged
            while parent != _NONE and seen[parent]:
                parent, broken = self._before(min(node, parent)), True
            if broken and parent != _NONE:
                number = self._spans.number(node)
                self._lowering.step(r.BRIDGE_PARENT_CHAIN, f"/{number - 1}", f"line {number}")
            node = parent
        return chain

    def _order(self, chain: array[int]) -> array[int]:
        """The chain's nodes that speak, with the calls and results that lie off it."""
        count, groups, kinds = len(self._kinds), self._groups, self._kinds
        ranks, on_chain = array("q", bytes(8 * count)), bytearray(count)
        for distance, node in enumerate(chain):
            ranks[groups[node]] = len(chain) - distance
            on_chain[node] = True
        keys = [
            (rank * _SILENT + kind) * count + node
            for node, kind in enumerate(kinds)
            if kind != _SILENT
            and (rank := ranks[groups[node]])
            and (on_chain[node] or (kind <= _RESULT and node not in self._replaced))
        ]
        keys.sort()
        return array("q", (key % count for key in keys))


def _kind_of(record: _Line) -> int:
    message = record.message
    if type(message) is _Message:
        if record.type == "assistant":
            return _SILENT if record.is_api_error_message is True else _REPLY
        if record.type == "user":
            for block in message.content if type(message.content) is list else ():
                if type(block) is _Tagged and block.type == "tool_result":
                    return _RESULT
            return _PROMPT
    if type(record.attachment) is _Tagged and record.attachment.type == "queued_command":
        return _ASIDE
    return _ASIDE if record.subtype == "local_command" else _SILENT
