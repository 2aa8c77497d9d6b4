"""Writing a conversation as Gemini CLI's log."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Final

from dragoman.agents import rules as r
from dragoman.agents.destination import Destination, canonical_time
from dragoman.agents.gemini_cli.documents import wires_in
from dragoman.agents.gemini_cli.log import Log
from dragoman.agents.gemini_cli.projects import project_hash
from dragoman.agents.gemini_cli.records import PARTS, listed, stored_calls
from dragoman.agents.gemini_cli.tools import SHOWN_AS, id_on_wire, stored_id
from dragoman.agents.gemini_cli.voices import looks_like_command, voice_of
from dragoman.agents.replay import unheeded
from dragoman.agents.screen import excerpt
from dragoman.history.labels import INJECTED_LABEL
from dragoman.ir.content import Content, TextContent, ThinkingContent, ToolUseContent
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage, UserMessage
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.lowering import Lowering, prefixed
from dragoman.wire.source import Source

_UNSEEN: Final = " "
"""As `displayContent`, it keeps a message off the screen."""


def compose(
    destination: Destination,
    messages: Iterable[Message],
    lowering: Lowering,
    base: Source | None = None,
) -> Iterator[Json]:
    writer = Writer(destination, lowering)
    adopted = chain.from_iterable(map(writer.adopted, () if base is None else _kept_records(base)))
    first = next(adopted, None)
    if type(first) is not dict or "sessionId" not in first:
        yield writer.header()
    if first is not None:
        yield first
    yield from adopted
    yield from writer.records(messages)


def _kept_records(base: Source) -> Iterator[Json]:
    """An earlier session's records, without the removal of a last turn whose calls had run."""
    restored = Log(base, unheeded()).restored
    for wire in wires_in(base):
        match wire if restored else None:
            case {"$rewindTo": str(first)} if hash(first) in restored:
                continue
            case {"$patch": {"removeIds": list(ids)}}:
                ids[:] = [each for each in ids if hash(str(each)) not in restored]
        yield wire


class Writer:
    """A reply is written once its results have come, since it shows them on the screen."""

    def __init__(self, destination: Destination, lowering: Lowering) -> None:
        self._destination, self._lowering = destination, lowering
        self._ids = destination.ids("message")
        self._time = destination.time
        self._said: list[Content] = []
        self._thoughts: list[JsonDict] = []
        self._calls: dict[str | None, JsonDict] = {}
        self._results: list[Json] = []
        self._identity: JsonDict = {
            "sessionId": destination.id,
            "projectHash": project_hash(destination.cwd or ""),
            "startTime": destination.time,
            # Gemini CLI deletes a conversation that this date shows to be old.
            "lastUpdated": destination.time,
            "kind": "main" if destination.parent is None else "subagent",
        }
        if destination.title:
            self._identity["summary"] = destination.title

    def header(self) -> JsonDict:
        cwd = self._destination.cwd
        is_subagent = self._destination.parent is not None
        return self._identity | ({"directories": [cwd]} if is_subagent and cwd else {})

    def adopted(self, wire: Json) -> list[Json]:
        """One of an earlier conversation's records, as records of this one."""
        if type(wire) is not dict or "id" in wire:
            return [self._with_new_subagents(wire)]
        if type(wire.get("$set")) is dict:
            return [wire | {"$set": self._renamed(wire["$set"])}]
        if "sessionId" not in wire:
            return [wire]
        header = self._renamed(wire)
        messages = header.pop("messages") if type(wire.get("messages")) is list else []
        return [header | self._identity, *messages]

    def _renamed(self, members: JsonDict) -> JsonDict:
        for message in listed(members.get("messages")):
            self._with_new_subagents(message)
        return {key: self._identity.get(key, value) for key, value in members.items()}

    def _with_new_subagents(self, message: Json) -> Json:
        for call in stored_calls(message) if self._destination.subagents else ():
            call |= self._link(id_on_wire(call.get("id"), call.get("name")))
        return message

    def _link(self, call_id: str | None) -> JsonDict:
        child = self._destination.subagents.get(call_id or "")
        return {} if child is None else {"agentId": child.id}

    def records(self, messages: Iterable[Message]) -> Iterator[JsonDict]:
        for message in messages:
            if type(message) is ToolResultMessage:
                self._add_result(message)
                continue
            if self._results or type(message) is not AssistantMessage:
                yield from self._turn()
            if message.timestamp is not None:
                self._time = canonical_time(message.timestamp, self._time)
            if type(message) is AssistantMessage:
                self._add_reply(message)
            else:
                yield self._prompt(message)
        yield from self._turn()

    def _record(self, kind: str, content: Json) -> JsonDict:
        return {"id": next(self._ids), "timestamp": self._time, "type": kind, "content": content}

    def _prompt(self, message: Message) -> JsonDict:
        content = message.content
        if type(message) is not UserMessage:
            return self._record("user", PARTS.lower_all(content)) | {"displayContent": _UNSEEN}
        first = content[0] if content else None
        if message.injected is not None and type(first) is not TextContent:
            content = prefixed(INJECTED_LABEL, content)
        record = self._record("user", PARTS.lower_all(content))
        if type(first) is TextContent and message.injected is None and _would_be_lost(first.text):
            # Gemini CLI does not look into a part with this member, and sends its text as it is.
            record["displayContent"] = _shown(content)
            record["content"][0]["thought"] = False
        return record

    def _add_reply(self, message: AssistantMessage) -> None:
        for index, block in enumerate(message.content):
            if type(block) is ThinkingContent and block.signature is None:
                self._lowering.step(r.THINKING_TO_SCREEN, message.place.block(index))
                thought = {"subject": "", "description": block.text, "timestamp": self._time}
                self._thoughts.append(thought)
                continue
            self._said.append(block)
            if type(block) is ToolUseContent:
                self._calls[block.id] = self._call(block)

    def _call(self, call: ToolUseContent) -> JsonDict:
        arguments = call.arguments() or {}
        subject = arguments.get("command") or arguments.get("file_path")
        return {
            "id": stored_id(call.id, call.name),
            "name": call.name,
            "args": arguments,
            "timestamp": self._time,
            "displayName": SHOWN_AS.get(call.name, call.name),
            "description": subject if type(subject) is str else "",
            "renderOutputAsMarkdown": False,
            **self._link(call.id),
        }

    def _add_result(self, message: ToolResultMessage) -> None:
        call, result = self._calls[message.tool_call_id], message.result
        part = PARTS.lower_result(call["id"], call["name"], result)
        call["status"] = "error" if result.is_error else "success"
        call["result"], call["resultDisplay"] = [part], excerpt(result)
        self._results.append(part)

    def _turn(self) -> Iterator[JsonDict]:
        if self._said or self._thoughts:
            yield self._reply()
        if self._results:
            yield self._record("user", self._results) | {"displayContent": _UNSEEN}
        self._said, self._thoughts, self._calls, self._results = [], [], {}, []

    def _reply(self) -> JsonDict:
        """The usual reply is one text and then calls. Any other is spelled out part by part."""
        said = self._said
        first = said[0] if said else None
        text = first.text if type(first) is TextContent else ""
        is_usual = len(said) == len(self._calls) + bool(text)
        if is_usual and not any(getattr(block, "signature", None) for block in said):
            record = self._record("gemini", text)
        else:
            record = self._record("gemini", list(map(self._part, said)))
            record["displayContent"] = _shown(said)
        record["thoughts"] = self._thoughts
        if self._destination.model is not None:
            record["model"] = self._destination.model
        if self._calls:
            record["toolCalls"] = list(self._calls.values())
        return record

    def _part(self, block: Content) -> Json:
        part = PARTS.lower(block)
        if type(block) is ToolUseContent:
            call = self._calls[block.id]
            part["functionCall"] = {key: call[key] for key in ("id", "name", "args")}
        return part


def _would_be_lost(text: str) -> bool:
    return looks_like_command(text) or voice_of(text) != "person"


def _shown(blocks: Iterable[Content]) -> str:
    return "\n\n".join([block.text for block in blocks if type(block) is TextContent]) or _UNSEEN
