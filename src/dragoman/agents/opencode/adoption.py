"""An earlier session's records, as the opening of a new one.

The earlier session may still be in the database, where an import skips every id that is taken.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Final

from dragoman.agents.destination import Destination
from dragoman.agents.opencode.document import export_in, members_of
from dragoman.agents.opencode.identity import session_id
from dragoman.agents.opencode.session import Entry, decode_session
from dragoman.agents.opencode.timeline import Timeline
from dragoman.agents.opencode.writer import Writer
from dragoman.agents.replay import report_withheld, unheeded
from dragoman.ir.conversation import Message
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source

_LEFT_BEHIND: Final = ("parentID", "projectID", "workspaceID", "path", "share", "revert")
"""A revert is carried out instead: the next prompt would delete all that follows it."""


def compose(
    destination: Destination,
    messages: Iterable[Message],
    lowering: Lowering,
    base: Source | None = None,
) -> Iterator[Json]:
    writer = Writer(destination, lowering)
    if base is None:
        return writer.session(messages)
    return chain(_adopted(base, writer), writer.records(messages))


def _adopted(base: Source, writer: Writer) -> Iterator[JsonDict]:
    """The head and the messages of `base`. Afterwards `writer` carries on from their end."""
    session = decode_session(base, unheeded())
    timeline = Timeline(session, unheeded())
    document = export_in(base)
    info, wires = document["info"], document["messages"]
    prompts = [wires[i]["info"] for i in timeline.kept if session.messages[i].info.role == "user"]
    _carry_on_as(prompts[-1] if prompts else {}, writer)
    yield writer.head({key: value for key, value in info.items() if key not in _LEFT_BEHIND})
    adoption = _Adoption(writer, session.info.directory)
    for index in timeline.kept:
        entry, wire = session.messages[index], wires[index]
        if entry.info.role:
            positions = timeline.positions(index)
            parts = [wire["parts"][at] for at in positions if entry.parts[at].type]
            timeline.withheld[""] += len(positions) - len(parts)
            yield adoption.message(entry, wire, parts)
        else:
            timeline.withheld[""] += 1
    report_withheld(timeline.withheld, 0, writer.lowering)


def _carry_on_as(prompt: JsonDict, writer: Writer) -> None:
    """OpenCode resumes with the last prompt's model, and sends signatures only to their own."""
    model = prompt.get("model")
    if type(model) is dict and model.get("providerID") and model.get("modelID"):
        writer.model = model
    writer.agent = prompt.get("agent") or writer.agent


class _Adoption:
    """Changes freshly decoded records in place."""

    def __init__(self, writer: Writer, old_cwd: str | None) -> None:
        self._writer, self._ids, self._old_cwd = writer, writer.ids, old_cwd
        self._renamed: dict[str, str] = {}

    def message(self, entry: Entry, wire: JsonDict, parts: list[JsonDict]) -> JsonDict:
        info, writer = wire["info"], self._writer
        new_id = self._renamed[entry.info.id] = self._ids.next("msg")
        created = writer.advance(int(entry.info.time.created))
        info |= {"id": new_id, "sessionID": self._ids.session}
        info["time"] = members_of(info.get("time")) | {"created": created}
        self._follow(info, "parentID")
        if entry.info.role == "user":
            writer.prompt_id = new_id
            if not members_of(info.get("model")).get("providerID"):
                info["model"] = writer.model
        path, cwd = members_of(info.get("path")), writer.destination.cwd
        if cwd is not None:
            path |= {key: cwd for key, folder in path.items() if folder == self._old_cwd}
        for part in parts:
            self._part(part, new_id)
        return wire | {"parts": parts}

    def _part(self, part: JsonDict, message_id: str) -> None:
        self._ids.claim(part, message_id)
        self._follow(part, "tail_start_id")
        files = members_of(part.get("state")).get("attachments")
        for file in files if type(files) is list else ():
            self._ids.claim(members_of(file), message_id)
        self._follow_subagent(part)

    def _follow_subagent(self, part: JsonDict) -> None:
        """Later calls may resume the session that the first one started."""
        link = members_of(members_of(part.get("state")).get("metadata"))
        if type(old := link.get("sessionId")) is str:
            if child := self._writer.destination.subagents.get(str(part.get("callID"))):
                self._renamed[old] = session_id(child)
            if old in self._renamed:
                link |= {"sessionId": self._renamed[old], "parentSessionId": self._ids.session}

    def _follow(self, wire: JsonDict, key: str) -> None:
        old = wire.get(key)
        if type(old) is str:
            wire[key] = self._renamed.get(old, old)
