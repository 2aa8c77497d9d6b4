"""The `codex` format."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.codex import forks, records, spawns
from dragoman.agents.codex.records import NAME
from dragoman.agents.codex.tools import TOOLSET
from dragoman.agents.deferred import deferred
from dragoman.history.limits import rules_for_writing
from dragoman.ir import features as f
from dragoman.ir.extensions import Raw
from dragoman.ir.json import Json
from dragoman.ir.transcript import Record
from dragoman.lowering.target import Target
from dragoman.providers.openai_responses.parts import ISSUER
from dragoman.wire.source import Source

_GIVEN: Final = f.IMAGE | f.MEDIA_URL
_SAID: Final = f.THINKING | f.UNSIGNED_THINKING | f.TOOL_USE | f.TEXT_ARGUMENTS | f.FREEFORM_CALL
_HISTORY: Final = rules_for_writing(
    "openai-responses",
    user=_GIVEN,
    assistant=_SAID,
    result=_GIVEN | f.TOOL_USE,
    has_system_role=True,
)
_KINDS: Final = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


class Codex(TranscriptCodec):
    target = Target(NAME, _GIVEN | _SAID, NAME, frozenset({ISSUER}), _HISTORY)
    toolset = TOOLSET
    replay_source = deferred(".reader:replay")
    compose = deferred(".writer:compose")
    home = deferred(".home:CodexHome")
    glancer = deferred(".glance:CodexGlancer")
    mender = deferred(".mending:CodexMender")

    def recognises(self, first: Json) -> bool:
        return type(first) is dict and first.get("type") in _KINDS and "payload" in first

    def lift_record(self, wire: Json) -> Record | None:
        return records.lift_record(wire)

    def lower_record(self, record: Record) -> Json:
        return records.lower_record(record)

    def read_records(self, source: Source) -> Iterator[Record | Raw]:
        # Without its base a fork still goes to `ir` and back; only its replay must refuse.
        with suppress(forks.MissingBase):
            for line in forks.inherited_lines(source):
                for record in super().read_records(Source.of(line)):
                    if type(record) is Record:
                        yield replace(record, inherited=True)
        yield from super().read_records(source)

    def calls_by_subagent(self, source: Source) -> dict[str, str]:
        return spawns.calls_by_thread(source)

    def self_contained(self, source: Source) -> Source:
        return forks.with_inherited(source)[0]


CODEC: Final = Codex()
