"""The first pass over a Claude Code file: a few numbers a node, in packed arrays."""

from __future__ import annotations

from array import array
from collections import defaultdict
from typing import Any, Final

from msgspec import UNSET, Struct

from dragoman.agents import rules as r
from dragoman.agents.claude_code.attachments import HEARD_HOOKS, SPOKEN
from dragoman.agents.lines import scanned
from dragoman.agents.replay import Other
from dragoman.agents.spans import Spans
from dragoman.ir import json
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source


class _Tagged(Struct, gc=False):
    type: Any = None


class _Attachment(_Tagged, gc=False, rename="camel"):
    hook_event: Any = None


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
    is_meta: Any = False
    is_virtual: Any = False
    retracted_message_uuids: Any = None
    leaf_uuid: Any = UNSET
    explicit: Any = False
    permission_mode: Any = None
    message: _Message | list[Any] | Other = None
    attachment: _Attachment | list[Any] | Other = None


_LINE: Final = json.TypedDecoder[object](_Line | list[Any] | Other)

# What a node is. Within one reply, this is also the order of replay.
REPLY, RESULT, ASIDE, PROMPT, SILENT = range(5)
NONE: Final = -1
_PLAN_MARKS: Final = ("plan_mode", "plan_mode_reentry", "plan_mode_exit")
TITLES: Final = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
"""The records that name a conversation, each outranking those before it."""


class Nodes:
    """A node is a record in the tree, named by its rank in the file."""

    def __init__(self, source: Source, lowering: Lowering) -> None:
        self._lowering = lowering
        self.spans = Spans(source)
        self._parents, self._groups, self._reply_ids = array("q"), array("Q"), array("Q")
        self._kinds, self._sidechain = bytearray(), bytearray()
        self._nodes: dict[int, int] = {}
        self._unlinked: dict[int, object] = {}
        self._replaced: set[int] = set()
        self._boundaries: list[int] = []
        self._latest: dict[str, bytes] = {}
        self._rewind: tuple[object, int] | None = None
        """The node that the person last went back to, and the number of nodes at that time."""
        self._withheld: dict[object, int] = defaultdict(int)
        self.is_in_plan_mode = False
        self._scan(source)

    def _scan(self, source: Source) -> None:
        nodes, kinds, groups, reply_ids = self._nodes, self._kinds, self._groups, self._reply_ids
        parents, sidechain, add_span = self._parents, self._sidechain, self.spans.add
        last_reply = NONE
        for number, offset, line, record in scanned(source, _LINE, self._lowering):
            if type(record) is not _Line:
                self._withheld[None] += 1
                continue
            kind = _kind_of(record)
            if record.permission_mode is not None or record.attachment is not None:
                self._note_mode(record)
            if kind == SILENT and not self._links(record, line):
                continue
            node, named = len(kinds), record.parent_uuid
            parent = nodes.get(hash(named), NONE) if type(named) is str else NONE
            if record.subtype == "compact_boundary":
                self._boundaries.append(node)
                self._latest.pop("last-prompt", None)
            elif parent == NONE and (named is not None or kind <= RESULT):
                self._unlinked[node] = named
            if type(record.uuid) is str and nodes.setdefault(hash(record.uuid), node) != node:
                self._take_over(hash(record.uuid), node, number)
            # A group is one reply, split over records, with its results and what hangs off them.
            group, reply_id = node, 0
            if kind == REPLY:
                assert type(record.message) is _Message
                named = record.message.id
                reply_id = abs(hash(named)) if type(named) is str else node + 1
                if last_reply != NONE and reply_ids[last_reply] == reply_id:
                    group = groups[last_reply]
                elif parent != NONE and reply_ids[parent] == reply_id:
                    group = groups[parent]
                last_reply = node
            elif kind != PROMPT and parent != NONE and (reply_id := reply_ids[parent]):
                group = groups[parent]
            groups.append(group)
            reply_ids.append(reply_id)
            kinds.append(kind)
            parents.append(parent)
            sidechain.append(record.is_sidechain is True)
            add_span([number, offset, len(line)])

    def _links(self, record: _Line, line: bytes) -> bool:
        """Takes note of a record that does not speak. Gives whether it is a node all the same."""
        name = record.type if type(record.type) is str else None
        self._withheld[name] += 1
        if type(record.uuid) is not str:
            if name == "last-prompt":
                self._note_leaf(record)
            if name == "last-prompt" or name in TITLES:
                self._latest[name] = line
            return False
        if type(record.retracted_message_uuids) is list:
            self._retract(record.retracted_message_uuids)
        if name == "progress" and (parent := self._node_of(record.parent_uuid)) != NONE:
            self._nodes[hash(record.uuid)] = parent  # It links its children, but is never the leaf.
            return False
        return True

    def _note_mode(self, record: _Line) -> None:
        """A prompt names the mode that it was given in. An attachment marks a change mid-turn."""
        if record.is_sidechain is True:
            return
        if type(record.permission_mode) is str:
            self.is_in_plan_mode = record.permission_mode == "plan"
        elif type(record.attachment) is _Attachment and record.attachment.type in _PLAN_MARKS:
            self.is_in_plan_mode = record.attachment.type != "plan_mode_exit"

    def _take_over(self, key: int, node: int, number: int) -> None:
        self._lowering.step(r.REPEATED_RECORD_ID, f"/{number - 1}", f"line {number}")
        self._replaced.add(self._nodes[key])
        self._nodes[key] = node

    def _retract(self, uuids: list[object]) -> None:
        """A refused reply stays in the file when another model answers in its place."""
        for node in map(self._node_of, uuids):
            if node != NONE:
                self._kinds[node] = SILENT
                self._withheld["retracted"] += 1

    def _note_leaf(self, record: _Line) -> None:
        if record.explicit is True:
            self._rewind = (record.leaf_uuid, len(self._kinds))
        elif self._rewind and record.leaf_uuid not in (UNSET, self._rewind[0]):
            self._rewind = None

    def _node_of(self, uuid: object) -> int:
        return self._nodes.get(hash(uuid), NONE) if type(uuid) is str else NONE


def _kind_of(record: _Line) -> int:
    message = record.message
    if type(message) is _Message and record.is_virtual is not True:
        if record.type == "assistant":
            return SILENT if record.is_api_error_message is True else REPLY
        if record.type == "user":
            for block in message.content if type(message.content) is list else ():
                if type(block) is _Tagged and block.type == "tool_result":
                    return RESULT
            return ASIDE if record.is_meta is True else PROMPT
    attachment = record.attachment
    if type(attachment) is _Attachment and type(name := attachment.type) is str:
        is_heard = name == "hook_success" and attachment.hook_event in HEARD_HOOKS
        return ASIDE if is_heard or name in SPOKEN else SILENT
    return ASIDE if record.subtype == "local_command" else SILENT
