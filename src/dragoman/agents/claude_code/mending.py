"""Repairs in Claude Code's records. One that is emptied keeps its place in the tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Final

from dragoman.agents.claude_code.records import MESSAGES, blocks_in
from dragoman.agents.claude_code.tree import Tree
from dragoman.agents.destination import uuid_from
from dragoman.agents.mending import (
    BROKEN_CHAIN,
    REMOVED,
    Correction,
    LinkSteps,
    Mender,
    Replacements,
    relinked,
)
from dragoman.history.engine import LOOKAHEAD
from dragoman.history.limits import rules_for_stored
from dragoman.ir import json
from dragoman.ir.content import ThinkingContent
from dragoman.ir.conversation import Message, ToolResultMessage
from dragoman.ir.json import Json, JsonDict
from dragoman.wire.spellings import as_blocks

_SETTING: Final = (
    "isSidechain",
    "agentId",
    "userType",
    "entrypoint",
    "cwd",
    "sessionId",
    "version",
    "gitBranch",
    "timestamp",
)


def _onto_chain(tree: Tree, replacements: Replacements) -> Replacements:
    """Off the chain only a result is replayed, so one that became text is linked into it."""
    linked, on_chain, line_of = dict(replacements), set(tree.chain), tree.spans.number
    ends = {tree.group_of(node): at for at, node in enumerate(tree.chain)}
    for node in tree.live:
        wire, *rest = linked.get(index := line_of(node) - 1) or [{}]
        is_text = wire.get("type") == "user" and not blocks_in(wire, "tool_result")
        following = ends[tree.group_of(node)] + 1
        if is_text and node not in on_chain and following < len(tree.chain):
            child = tree.chain[following]
            after, *added = linked.get(line_of(child) - 1) or [tree.record(child)]
            linked[index] = [wire | {"parentUuid": after.get("parentUuid")}, *rest]
            linked[line_of(child) - 1] = [after | {"parentUuid": wire.get("uuid")}, *added]
    return linked


def _stray_results(tree: Tree) -> Iterator[Correction]:
    """Results of parallel calls lie off the chain, and are found only through their parent."""
    for node in sorted(tree.bridged.difference(tree.chain)):
        wire = tree.record(node)
        results = blocks_in(wire, "tool_result")
        for earlier in range(node - 1, max(node - LOOKAHEAD, -1), -1) if results else ():
            caller = tree.record(earlier)
            if results[0].get("tool_use_id") in [
                c.get("id") for c in blocks_in(caller, "tool_use")
            ]:
                reason = "its parent is not found, so the result is lost"
                wire["parentUuid"] = caller.get("uuid")
                yield Correction(tree.spans.number(node) - 1, BROKEN_CHAIN, reason, wire)
                break


class ClaudeMender(Mender):
    rules = rules_for_stored("anthropic")

    @cached_property
    def _linked(self) -> tuple[Tree, LinkSteps]:
        return Tree(self.source, steps := LinkSteps()), steps

    def corrections(self) -> Iterator[Correction]:
        tree, steps = self._linked
        yield from relinked(tree.chain, tree.spans, steps, "uuid", "parentUuid")
        yield from _stray_results(tree)
        yield from self.doubled()

    def live(self) -> Iterator[tuple[int, Json]]:
        tree, _ = self._linked
        return ((tree.spans.number(node) - 1, tree.record(node)) for node in tree.live)

    def messages(self, wire: Json) -> Sequence[Message]:
        """Claude Code goes by a record's type, whatever role its message names."""
        message = wire.get("message")
        return MESSAGES.lift({**message, "role": wire["type"]}) if type(message) is dict else ()

    def rewritten(
        self, wire: Json, kept: Sequence[Message], added: Sequence[ToolResultMessage]
    ) -> list[Json]:
        """A result hangs off its call, where Claude Code finds it though it is off the chain."""
        if not kept:
            return [self._silenced(wire)]
        record = wire | {"message": _message(kept)}
        if ToolResultMessage not in map(type, kept):
            record.pop("toolUseResult", None)
        if added:
            record["message"].setdefault("id", f"msg_{wire.get('uuid')}")
        return [record, *[_result(wire, result) for result in added]]

    def written(self, replacements: Replacements) -> Iterator[bytes]:
        return super().written(_onto_chain(self._linked[0], replacements))

    def _silenced(self, wire: JsonDict) -> JsonDict:
        """A notice that is shown and never sent, in the same place in the tree."""
        blocks = [block for message in self.messages(wire) for block in message.content]
        thoughts = [b.text for b in blocks if type(b) is ThinkingContent and b.text.strip()]
        text = "\n".join(["Thinking:", *thoughts]) if thoughts else REMOVED
        rest = {key: wire[key] for key in ("parentUuid", "uuid", *_SETTING) if key in wire}
        notice = {"type": "system", "subtype": "informational", "level": "notice", "isMeta": False}
        return rest | notice | {"content": text}


def _message(messages: Sequence[Message]) -> JsonDict:
    """The messages as one, which is all that a record has room for."""
    first, *others = MESSAGES.lower(messages)
    if others:
        blocks = [block for message in (first, *others) for block in as_blocks(message["content"])]
        first["content"] = blocks
    return dict(first)


def _result(call: JsonDict, result: ToolResultMessage) -> JsonDict:
    return {
        "parentUuid": call.get("uuid"),
        "type": "user",
        "message": _message([result]),
        "uuid": uuid_from(json.encode([call.get("uuid"), result.tool_call_id])),
        **{key: call[key] for key in _SETTING if key in call},
    }
