"""The `claude-code` format."""

from __future__ import annotations

from typing import Final

from dragoman.agents.claude_code.records import NAME, RECORD
from dragoman.agents.claude_code.tools import TOOLSET
from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.deferred import deferred
from dragoman.history.limits import rules_for_writing
from dragoman.ir import features as f
from dragoman.ir.json import Json
from dragoman.ir.transcript import Record
from dragoman.lowering.target import Target
from dragoman.providers.anthropic.blocks import ISSUER

_GIVEN: Final = f.IMAGE | f.DOCUMENT | f.TEXT_DOCUMENT | f.MEDIA_URL
_SAID: Final = f.THINKING | f.UNSIGNED_THINKING | f.TOOL_USE | f.OBJECT_ARGUMENTS
_HISTORY: Final = rules_for_writing(
    "anthropic",
    user=_GIVEN,
    assistant=_SAID,
    result=_GIVEN | f.TOOL_USE | f.FAILURE_FLAG,
)


class ClaudeCode(TranscriptCodec):
    target = Target(NAME, _GIVEN | _SAID | f.FAILURE_FLAG, NAME, frozenset({ISSUER}), _HISTORY)
    toolset = TOOLSET
    replay_source = deferred(".reader:replay")
    compose = deferred(".writer:compose")
    home = deferred(".home:ClaudeHome")
    glancer = deferred(".glance:ClaudeGlancer")
    mender = deferred(".mending:ClaudeMender")

    def recognises(self, first: Json) -> bool:
        if type(first) is not dict or type(first.get("type")) is not str:
            return False
        keys = ("parentUuid", "leafUuid", "sessionId", "isSnapshotUpdate")
        return any(key in first for key in keys) or ("uuid" in first and "message" in first)

    def lift_record(self, wire: Json) -> Record | None:
        return RECORD.lift(wire)

    def lower_record(self, record: Record) -> Json:
        return RECORD.lower(record)


CODEC: Final = ClaudeCode()
