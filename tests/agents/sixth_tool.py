"""All that another package writes to add a coding agent: here, one Anthropic message a line."""

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.spec import Agent
from dragoman.agents.storage.files import JsonLinesStore
from dragoman.agents.toolset import Toolset
from dragoman.agents.writer import Writer
from dragoman.ir import features as f
from dragoman.ir.transcript import Record
from dragoman.lowering.target import HistoryRules
from dragoman.providers.anthropic.messages import Messages

SIXTH = Agent(
    name="sixth",
    title="Sixth",
    patterns=({"sixth": object},),
    folders=("~/.sixth",),
    program="sixth",
    resume=("{id}",),
)
MESSAGES = Messages(SIXTH.name)
CALLS = f.TOOL_USE | f.OBJECT_ARGUMENTS | f.FAILURE_FLAG


class SixthStore(JsonLinesStore):
    header_lines = 0

    def folders(self, cwd):
        return [self.root]

    def path_for(self, destination):
        return self.root / f"{destination.id}.jsonl"


class SixthWriter(Writer):
    def reply(self, messages):
        return [{"sixth": wire} for wire in MESSAGES.lower(messages)]

    def prompt(self, message):
        return self.reply([message])

    note = result = prompt


class Sixth(TranscriptCodec):
    toolset = Toolset("Sixth", "SIXTH.md")
    history_rules = HistoryRules(user=0, assistant=CALLS, result=CALLS, has_system_role=False)
    store_class = SixthStore
    writer_class = SixthWriter

    def lift_record(self, wire):
        return Record(messages=MESSAGES.lift(wire["sixth"])) if self.recognises(wire) else None

    def lower_record(self, record):
        return {"sixth": MESSAGES.lower(record.messages)[0]}


CODEC = Sixth(SIXTH)
