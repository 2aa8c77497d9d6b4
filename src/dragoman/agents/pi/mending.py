"""Repairs in pi's entries. It replays only the chain, so an added entry becomes a link in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Final

from dragoman.agents.destination import EPOCH, Destination, canonical_time, uuid_from
from dragoman.agents.mending import (
    MALFORMED,
    Correction,
    LinkSteps,
    Mender,
    Replacements,
    relinked,
)
from dragoman.agents.pi.blocks import issuer_of
from dragoman.agents.pi.tree import Tree
from dragoman.agents.pi.writer import NO_USAGE, Writer
from dragoman.agents.replay import unheeded
from dragoman.ir import json
from dragoman.ir.conversation import Message, ToolResultMessage
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.signatures import ANTHROPIC

_PLACE: Final = ("id", "parentId", "timestamp")


class PiMender(Mender):
    @cached_property
    def _linked(self) -> tuple[Tree, LinkSteps]:
        return Tree(self.source, steps := LinkSteps()), steps

    def corrections(self) -> Iterator[Correction]:
        tree, steps = self._linked
        corrected = {}
        for correction in relinked(tree.chain, tree.spans, steps, "id", "parentId"):
            corrected[correction.index] = correction.wire
            yield correction
        for node in tree.live:
            number = tree.spans.number(node)
            wire: Json = corrected.get(number - 1) or tree.spans.record(node)
            message = wire.get("message")
            is_reply = type(message) is dict and message.get("role") == "assistant"
            if is_reply and "stopReason" in message and type(message.get("usage")) is not dict:
                message["usage"] = NO_USAGE
                yield Correction(number - 1, MALFORMED, "a reply without usage crashes pi", wire)
        yield from self.doubled()

    def missing_header(self) -> Json:
        if self.opening().get("type") == "session":
            return None
        return Writer(self.identity(), unheeded()).header()

    def live(self) -> Iterator[tuple[int, Json]]:
        tree, _ = self._linked
        for node in tree.live:
            number, wire = tree.spans.number(node), tree.spans.record(node)
            if number in tree.replacements:
                (wire.get("message") or wire)["content"] = tree.replacements[number]
            yield number - 1, wire

    def needs_signatures(self, wire: Json) -> bool:
        message = wire.get("message") or {}
        return issuer_of(message.get("provider"), message.get("api")) == ANTHROPIC

    def rewritten(
        self, wire: Json, kept: Sequence[Message], added: Sequence[ToolResultMessage]
    ) -> list[Json]:
        place = {key: wire[key] for key in _PLACE if key in wire}
        if not kept:
            return [{"type": "custom", **place, "customType": "dragoman-removed", "data": wire}]
        first, *others = kept
        is_own = first.extensions.origin is not None
        entry = self.holding(wire, [first]) if is_own else _entries([first], wire)[0] | place
        return [entry, *_entries([*others, *added], wire)]

    def written(self, replacements: Replacements) -> Iterator[bytes]:
        (tree, _), linked = self._linked, dict(replacements)
        spans = tree.spans
        for node, child in pairwise(() if tree.header and tree.is_linear else tree.chain):
            if len(wires := replacements.get(spans.number(node) - 1, ())) > 1:
                index = spans.number(child) - 1
                first, *rest = linked.get(index) or [spans.record(child)]
                linked[index] = [first | {"parentId": wires[-1]["id"]}, *rest]
        return super().written(linked)


def _entries(messages: Sequence[Message], after: JsonDict) -> list[JsonDict]:
    identity = Destination(
        uuid_from(json.encode(after)), canonical_time(after.get("timestamp"), EPOCH)
    )
    writer = Writer(identity, unheeded())
    writer.parent = after.get("id")
    return list(writer.entries(messages))
