"""The `pi` format."""

from __future__ import annotations

from typing import Final

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.deferred import deferred
from dragoman.agents.pi import records
from dragoman.agents.pi.blocks import NAME
from dragoman.agents.pi.tools import TOOLSET
from dragoman.ir import features as f
from dragoman.ir.json import Json
from dragoman.ir.transcript import Record
from dragoman.lowering.target import HistoryRules, Syntax, Target

_SAID: Final = f.UNSIGNED_THINKING | f.TOOL_USE | f.OBJECT_ARGUMENTS
_HISTORY: Final = HistoryRules(
    user=f.IMAGE,
    assistant=_SAID,
    result=f.IMAGE | f.TOOL_USE | f.FAILURE_FLAG,
    call_id=Syntax("a-zA-Z0-9_-", 64),
    tool_name=Syntax("a-zA-Z0-9_-", 64),
    has_system_role=False,
)


class Pi(TranscriptCodec):
    """It takes no signature from elsewhere: pi sends one only to the model that made it, and would
    resume with that model instead of the person's own."""

    target = Target(NAME, f.IMAGE | _SAID | f.FAILURE_FLAG, NAME, history=_HISTORY)
    toolset = TOOLSET
    replay_source = deferred(".reader:replay")
    compose = deferred(".writer:compose")
    home = deferred(".home:PiHome")
    glancer = deferred(".glance:PiGlancer")
    mender = deferred(".mending:PiMender")

    def recognises(self, first: Json) -> bool:
        if type(first) is not dict or "id" not in first:
            return False
        kind = first.get("type")
        if kind == "session":
            return "cwd" in first or "version" in first
        return "parentId" in first and kind in ("message", "model_change")

    def lift_record(self, wire: Json) -> Record | None:
        return records.lift_record(wire)

    def lower_record(self, record: Record) -> Json:
        return records.lower_record(record)


CODEC: Final = Pi()
