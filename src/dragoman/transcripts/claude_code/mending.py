"""Repairs in Claude Code's records. One that is emptied keeps its place in the tree."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from dragoman.ir import json
from dragoman.ir.content import ThinkingContent
from dragoman.ir.conversation import Message, ToolResultMessage, UserMessage
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.history import LOOKAHEAD
from dragoman.lowering.target import Syntax
from dragoman.transcripts.claude_code.records import MESSAGES
from dragoman.transcripts.claude_code.tree import Tree
from dragoman.transcripts.destination import uuid_from
from dragoman.transcripts.mending import (
    BROKEN_CHAIN,
    LENIENT,
    REMOVED,
    Correction,
    LinkSteps,
    Mender,
    Replacements,
    relinked,
)
from dragoman.transcripts.replay import unheeded
from dragoman.wire.spellings import as_blocks

_NAME_CHARACTERS: Final = "a-zA-Z0-9_-"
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


class _Links(Tree):
    """A tree that keeps the chain which it walked."""

    def _chain(self) -> array[int]:
        chain = super()._chain()
        self.chain = [(node, self._spans.number(node)) for node in reversed(chain)]
        return chain

    def onto_chain(self, replacements: Replacements) -> Replacements:
        """Off the chain only a result is replayed, so one that became text is linked into it."""
        linked, on_chain = dict(replacements), {node for node, _ in self.chain}
        ends = {self._groups[node]: at for at, (node, _) in enumerate(self.chain)}
        for node in self._live:
            wire, *rest = linked.get(index := self._spans.number(node) - 1) or [{}]
            is_text = wire.get("type") == "user" and not _members(wire, "tool_result", "type")
            following = ends[self._groups[node]] + 1
            if is_text and node not in on_chain and following < len(self.chain):
                child, line = self.chain[following]
                after, *added = linked.get(line - 1) or [self.record(child)]
                linked[index] = [wire | {"parentUuid": after.get("parentUuid")}, *rest]
                linked[line - 1] = [after | {"parentUuid": wire.get("uuid")}, *added]
        return linked

    def stray_results(self) -> Iterator[Correction]:
        """Results of parallel calls lie off the chain, and are found only through their parent."""
        for node in sorted(self._bridged.difference(node for node, _ in self.chain)):
            wire = self.record(node)
            wanted = _members(wire, "tool_result", "tool_use_id")
            for earlier in range(node - 1, max(node - LOOKAHEAD, -1), -1) if wanted else ():
                caller = self.record(earlier)
                if wanted[0] in _members(caller, "tool_use", "id"):
                    reason = "its parent is not found, so the result is lost"
                    wire["parentUuid"] = caller.get("uuid")
                    yield Correction(self._spans.number(node) - 1, BROKEN_CHAIN, reason, wire)
                    break


def _members(wire: JsonDict, kind: str, key: str) -> list[Json]:
    message = wire.get("message")
    content = message.get("content") if type(message) is dict else None
    blocks = content if type(content) is list else []
    return [b.get(key) for b in blocks if type(b) is dict and b.get("type") == kind]


class ClaudeMender(Mender):
    rules = replace(
        LENIENT,
        call_id=Syntax(_NAME_CHARACTERS, 256),
        tool_name=Syntax(_NAME_CHARACTERS, 200),
        failures_are_text=True,
    )
    results_may_pass = (UserMessage, ToolResultMessage)
    max_image_characters = 5 << 20

    def corrections(self) -> Iterator[Correction]:
        tree = _Links(self.source, steps := LinkSteps())
        yield from relinked(tree.chain, tree.record, steps, "uuid", "parentUuid")
        yield from tree.stray_results()
        yield from self.doubled()

    def live(self) -> Iterator[tuple[int, Json]]:
        for number, line in Tree(self.source, unheeded()).live_lines():
            yield number - 1, json.decode(line)

    def messages(self, wire: Json) -> Sequence[Message]:
        """Claude Code goes by a record's type, whatever role its message names."""
        message = wire.get("message")
        return MESSAGES.lift({**message, "role": wire["type"]}) if type(message) is dict else ()

    def needs_signatures(self, wire: Json) -> bool:
        return True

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
        return super().written(_Links(self.source, unheeded()).onto_chain(replacements))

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
