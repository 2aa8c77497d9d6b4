"""All that another package writes to add a coding agent: here, one Anthropic message a line."""

from pathlib import Path

from msgspec.structs import replace

import dragoman
from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.home import SessionRef, SessionStore
from dragoman.agents.lines import records_in
from dragoman.agents.replay import Replay, by_voice
from dragoman.agents.toolset import Toolset
from dragoman.ir import features as f
from dragoman.ir.extensions import NO_EXTENSIONS
from dragoman.ir.place import Place
from dragoman.ir.transcript import Record
from dragoman.lowering.target import HistoryRules
from dragoman.providers.anthropic.messages import Messages

NAME = "sixth"
MESSAGES = Messages(NAME)
TOOLSET = Toolset("Sixth", "SIXTH.md")
CALLS = f.TOOL_USE | f.OBJECT_ARGUMENTS | f.FAILURE_FLAG


class SixthHome(SessionStore):
    tool, token_budget, has_subagents = NAME, 100_000, False

    def conversations(self, cwd=None):
        for path in Path.home().glob(".sixth/*.jsonl"):
            yield SessionRef(NAME, path.stem, str(path), path.stat().st_mtime)

    def locate(self, destination):
        return SessionRef(NAME, destination.id, f"{Path.home()}/.sixth/{destination.id}.jsonl", 0)

    def resume_command(self, stored):
        return ["sixth", stored.id]


class Sixth(TranscriptCodec):
    history = HistoryRules(user=0, assistant=CALLS, result=CALLS, has_system_role=False)
    target = dragoman.Target(NAME, CALLS, NAME, history=history)
    toolset, home = TOOLSET, SixthHome

    def recognises(self, first):
        return isinstance(first, dict) and "sixth" in first

    def lift_record(self, wire):
        return Record(messages=MESSAGES.lift(wire["sixth"])) if self.recognises(wire) else None

    def lower_record(self, record):
        return {"sixth": MESSAGES.lower(record.messages)[0]}

    def replay_source(self, source, lowering, compactions=None):
        def messages():
            for index, record in enumerate(self.read_records(source)):
                for stored in getattr(record, "messages", ()):
                    message = replace(stored, place=Place("", index), extensions=NO_EXTENSIONS)
                    if message.role == "user":
                        yield from by_voice(message, lambda _: "person", lowering)
                    else:
                        yield message

        return Replay(dragoman.Conversation(), messages(), TOOLSET)

    def compose(self, destination, messages, lowering, base=None):
        yield from () if base is None else records_in(base, NAME)
        yield from ({"sixth": wire} for each in messages for wire in MESSAGES.lower([each]))


CODEC = Sixth()
