"""How a tool's records are offered for repair, and how a repair goes back into them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Final

from msgspec.structs import replace

from dragoman.agents import rules as r
from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.destination import EPOCH, Destination, canonical_time, uuid_from
from dragoman.agents.lines import first_object
from dragoman.agents.replay import unheeded
from dragoman.agents.spans import Spans
from dragoman.agents.timeline import (
    BROKEN_CHAIN,
    MALFORMED,
    REPEATED_RECORD,
    Correction,
    Replacements,
)
from dragoman.history.limits import rules_for_stored
from dragoman.ir import json
from dragoman.ir.conversation import Message, ToolResultMessage
from dragoman.ir.features import TOOL_USE
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.target import HistoryRules
from dragoman.wire.source import Source

__all__ = [
    "BROKEN_CHAIN",
    "MALFORMED",
    "REMOVED",
    "REPEATED_RECORD",
    "Correction",
    "Replacements",
]

REMOVED: Final = "[dragoman] A repair left this message empty."

_UUID: Final = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Mender:
    """One transcript under repair. A subclass in `mending.py` beside a codec knows its tool.

    This one serves any tool of one record a line, but can neither add nor remove a message.
    """

    rules: HistoryRules = rules_for_stored(None)
    has_lines = True

    def __init__(self, codec: TranscriptCodec, source: Source) -> None:
        self.codec, self.source = codec, source

    def pointer(self, index: int) -> str:
        """Where a record lies in a transcript that is one document."""
        return ""

    def line(self, index: int) -> int | None:
        """The number of a record's line. None if it lies in another file."""
        return index + 1

    def corrections(self) -> Iterator[Correction]:
        return iter(())

    def doubled(self) -> Iterator[Correction]:
        """The lines that only repeat the call or the result on the line before."""
        for (_, _, earlier), (number, _, line) in pairwise(self.source.lines()):
            if line == earlier or line + b"\n" == earlier:
                record = self.codec.lift_record(json.decode(line))
                if record is not None and record.needs() & TOOL_USE:
                    reason = "it doubles the call or the result on the line before"
                    yield Correction(number - 1, REPEATED_RECORD, reason, None)

    def missing_header(self) -> Json:
        """The record that must open the transcript, if it is lost. Otherwise None."""
        return None

    def opening(self) -> JsonDict:
        return first_object(line for _, _, line in self.source.lines())

    def identity(self) -> Destination:
        """What can still be told of a conversation without a header. Its file may name its id."""
        first = self.opening()
        named = re.search(_UUID, os.path.basename(self.source.path or ""))
        time = canonical_time(first.get("timestamp"), EPOCH)
        return Destination(named[0] if named else uuid_from(json.encode(first)), time)

    def live(self) -> Iterator[tuple[int, Json]]:
        """The records that the tool would replay, in that order, each after its index."""
        messages = self.codec.replay_source(self.source, unheeded()).messages
        indexes = dict.fromkeys(message.place.index for message in messages)
        lines = {number - 1: line for number, _, line in self.source.lines()}
        return ((at, json.decode(lines[at])) for at in indexes if at is not None and at in lines)

    def messages(self, wire: Json) -> Sequence[Message]:
        """What a live record sends to the model."""
        record = self.codec.lift_record(wire)
        return (record and record.messages) or ()

    def needs_signatures(self, wire: Json) -> bool:
        """Whether the reasoning in a record is of use only with a signature."""
        return False

    def rewritten(
        self, wire: Json, kept: Sequence[Message], added: Sequence[ToolResultMessage]
    ) -> list[Json]:
        """The records for one that is to hold `kept`, with `added` results for its calls."""
        return [self.holding(wire, kept) if kept else wire]

    def holding(self, wire: Json, messages: Sequence[Message]) -> Json:
        record = self.codec.lift_record(wire)
        assert record is not None
        return self.codec.lower_record(replace(record, messages=tuple(messages)))

    def corrected(self, replacements: Replacements) -> Iterator[bytes]:
        return self.written(replacements)

    def written(self, replacements: Replacements) -> Iterator[bytes]:
        """The transcript. Other lines keep their bytes, and a removed one leaves a blank."""
        last = 0
        for number, _, line in self.source.lines():
            wires = replacements.get(number - 1)
            if wires is not None:
                line = b"".join(self.codec.encode(wires))
            yield b"\n" * (number - last - 1) + (line or b"\n")
            last = number


class LinkSteps(Lowering):
    """For a reader to report to. It keeps the lines of bridged links and of repeated ids."""

    def __init__(self) -> None:
        lowering = unheeded()
        super().__init__(lowering.target, lowering.policy)
        self.bridged: set[int] = set()
        self.repeated: set[int] = set()

    def step(self, rule: str, path: str = "", detail: str = "", count: int = 1) -> None:
        if rule in (r.BRIDGE_PARENT_CHAIN, r.REPEATED_RECORD_ID):
            lines = self.bridged if rule is r.BRIDGE_PARENT_CHAIN else self.repeated
            lines.add(int(path[1:]) + 1)


def relinked(
    chain: Sequence[int],
    spans: Spans,
    steps: LinkSteps,
    id_key: str,
    parent_key: str,
) -> Iterator[Correction]:
    """Makes the records of a tree spell the chain that its reader found, from the root on."""
    if not steps.repeated and not steps.bridged:
        return
    repeats = (node for node in chain if spans.number(node) in steps.repeated)
    taken = {repr(spans.record(node).get(id_key)) for node in repeats}
    seen: set[str] = set()
    parent, parent_is_renamed = None, False
    for node in chain:
        wire, line, fault = spans.record(node), spans.number(node), None
        if line in steps.bridged or parent_is_renamed:
            named = wire.get(parent_key)
            lost = f"its parent {named} is not found" if named else "it names no parent"
            fault = BROKEN_CHAIN, f"{lost}, so all that came before is lost"
            wire[parent_key] = parent
        key = repr(wire.get(id_key))
        has_id = type(wire.get(id_key)) is str
        if parent_is_renamed := key in seen or not has_id:
            repeated = REPEATED_RECORD, f"an earlier record has its id, {wire.get(id_key)}"
            fault = repeated if has_id else (BROKEN_CHAIN, "it has no id for the next to name")
            wire[id_key] = uuid_from(f"{key} {line}".encode())
        elif key in taken:
            seen.add(key)
        if fault is not None:
            yield Correction(line - 1, *fault, wire)
        parent = wire.get(id_key)
