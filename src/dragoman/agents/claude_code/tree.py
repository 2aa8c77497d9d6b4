"""Which records Claude Code would replay, and in what order."""

from __future__ import annotations

from array import array
from itertools import dropwhile, repeat
from operator import mod

from dragoman.agents import rules as r
from dragoman.agents.claude_code.nodes import (
    NONE,
    PROMPT,
    REPLY,
    RESULT,
    SILENT,
    TITLES,
    Nodes,
)
from dragoman.agents.lines import first_object
from dragoman.agents.replay import report_withheld, text_or_none
from dragoman.ir import json
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source


class Tree(Nodes):
    """`chain` holds the nodes from the root to the leaf, and `live` those that speak, in order.

    A `bridged` node named a parent that is lost.
    """

    def __init__(self, source: Source, lowering: Lowering, compactions: int | None = None) -> None:
        super().__init__(source, lowering)
        self.bridged = self._link()
        self.compactions = len(self._boundaries)
        self.title = self._title()
        self.leaf = self._compact(self._leaf(), compactions)
        self._nodes.clear()
        self.chain = self._walk()
        self.live = self._order(self.chain)
        self.first = self.live[0] if self.live else NONE

    def record(self, node: int) -> json.JsonDict:
        return self.spans.record(node)

    def folder(self) -> str | None:
        """Where the session started. Later records name the shell's folder, which `cd` moves."""
        records = map(self.record, (0 if self._kinds else NONE, self.first, self.leaf))
        return next(filter(None, (text_or_none(each.get("cwd")) for each in records)), None)

    def group_of(self, node: int) -> int:
        """The same for the records of one reply, their results and what hangs off those."""
        return self._groups[node]

    def last_exchange(self) -> list[int]:
        """The live nodes from the start of the last reply on."""
        replies = (node for node in reversed(self.live) if self._kinds[node] == REPLY)
        group = next(map(self.group_of, replies), NONE)
        return list(dropwhile(lambda node: self._groups[node] != group, self.live))

    def report(self) -> None:
        withheld = self._withheld.copy()
        withheld["abandoned or compacted"] = (
            len(self._kinds) - self._kinds.count(SILENT) - len(self.live)
        )
        report_withheld(withheld, len(self.live), self._lowering)

    def _link(self) -> set[int]:
        """Give a parent to each node that names a later or a lost one. Gives the latter kind."""
        bridged = set()
        for node, uuid in self._unlinked.items():
            parent = self._node_of(uuid)
            if parent in (NONE, node):
                parent = self._before(node)
                bridged.add(node)
            self._parents[node] = parent
        return bridged

    def _before(self, node: int) -> int:
        """The node ahead of this one in the file, among the main ones or among the sub-agents'."""
        return self._sidechain.rfind(self._sidechain[node], 0, node)

    def _latest_member(self, kind: str, key: str) -> object:
        return first_object([self._latest[kind]]).get(key) if kind in self._latest else None

    def _title(self) -> str | None:
        titles = {
            kind: text_or_none(self._latest_member(kind, key)) for kind, key in TITLES.items()
        }
        # Older versions also put the summaries of other conversations into a file.
        if self._node_of(self._latest_member("summary", "leafUuid")) == NONE:
            del titles["summary"]
        return next(filter(None, reversed(titles.values())), None)

    def _leaf(self) -> int:
        """The last descendant of the node that `last-prompt` names, or else the last node."""
        sidechain, parents = self._sidechain, self._parents
        if self._rewind and self._rewind[1] == len(parents):
            leaf = self._node_of(self._rewind[0])
            if leaf != NONE or self._rewind[0] is None:
                return leaf
        is_subagent = not any(
            kind != SILENT and not side for kind, side in zip(self._kinds, sidechain, strict=True)
        )
        leaf = self._node_of(self._latest_member("last-prompt", "leafUuid"))
        if leaf == NONE:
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
            anchor, preserved = self._preserved(record.get("compactMetadata"), boundary)
            if compactions is not None and count >= compactions:
                # The logical parent is the last message summed up, which preserved ones follow.
                parent = self._node_of(record.get("logicalParentUuid"))
                parent = parent if NONE < parent < boundary else self._before(boundary)
                self._parents[boundary] = max([parent, *preserved])
                continue
            self._parents[boundary] = NONE
            if anchor == NONE or not preserved:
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
            return NONE, []
        listed, segment = metadata.get("preservedMessages"), metadata.get("preservedSegment")
        if type(listed) is dict and type(listed.get("uuids")) is list:
            nodes = [node for node in map(self._node_of, listed["uuids"]) if NONE < node < boundary]
            return self._node_of(listed.get("anchorUuid")), nodes
        if type(segment) is not dict:
            return NONE, []
        head, node = self._node_of(segment.get("headUuid")), self._node_of(segment.get("tailUuid"))
        walked: dict[int, None] = {}
        while NONE < node < boundary and node not in walked and head not in walked:
            walked[node] = None
            node = self._parents[node]
        nodes = [*reversed(walked)] if head in walked else []
        return self._node_of(segment.get("anchorUuid")), nodes

    def _walk(self) -> array[int]:
        chain, seen, parents = array("Q"), bytearray(len(self._parents)), self._parents
        node, bridged = self.leaf, self.bridged
        while node != NONE:
            chain.append(node)
            seen[node] = True
            parent = parents[node]
            broken = node in bridged
            while parent != NONE and seen[parent]:
                parent, broken = self._before(min(node, parent)), True
            if broken and parent != NONE:
                number = self.spans.number(node)
                self._lowering.step(r.BRIDGE_PARENT_CHAIN, f"/{number - 1}", f"line {number}")
            node = parent
        chain.reverse()
        return chain

    def _order(self, chain: array[int]) -> array[int]:
        """The chain's nodes that speak, with the calls and results that lie off it."""
        count, groups, kinds = len(self._kinds), self._groups, self._kinds
        ranks, on_chain = array("Q", bytes(8 * count)), bytearray(count)
        for rank, node in zip(range(len(chain), 0, -1), reversed(chain), strict=True):
            ranks[groups[node]] = rank
            on_chain[node] = True
        # What follows a parallel result hangs off that result, and so lies off the chain too.
        beside, parents, keys = bytearray(count + 1), self._parents, []
        for node, kind in enumerate(kinds):
            if not on_chain[node]:
                if kind != PROMPT and kind != REPLY:
                    beside[node] = kind == RESULT or beside[parents[node]]
                if not (kind == REPLY or beside[node]) or node in self._replaced:
                    continue
            if kind != SILENT and (rank := ranks[groups[node]]):
                keys.append((rank * SILENT + kind) * count + node)
        keys.sort()
        return array("Q", map(mod, keys, repeat(count)))
