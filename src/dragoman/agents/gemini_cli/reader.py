"""The conversation in a Gemini CLI file."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Final

from msgspec.structs import replace

from dragoman.agents import rules as r
from dragoman.agents.gemini_cli.log import Call, Log, Spoken
from dragoman.agents.gemini_cli.modes import MANUAL_EXIT, shows_plan_mode
from dragoman.agents.gemini_cli.projects import project_of
from dragoman.agents.gemini_cli.records import NAME, PARTS
from dragoman.agents.gemini_cli.tools import SHELL, TOOLSET, id_on_wire
from dragoman.agents.gemini_cli.voices import REFERENCES, looks_like_command, voice_of
from dragoman.agents.replay import Replay, Voice, by_voice, text_or_none
from dragoman.agents.state import Mode, SessionState
from dragoman.ir import content as c
from dragoman.ir.content import Content, TextContent, ToolResultContent, ToolUseContent
from dragoman.ir.conversation import (
    AssistantMessage,
    Conversation,
    Message,
    StopReason,
    ToolResultMessage,
    Usage,
    UserMessage,
)
from dragoman.ir.json import Json
from dragoman.ir.place import Place
from dragoman.lowering.lowering import Lowering
from dragoman.providers.gemini.parts import UNSIGNED_CALL
from dragoman.wire.source import Source

_FILLERS: Final = (
    "[The previous response was interrupted before it completed.]",
    "Binary content received. Proceeding with analysis.",
)
"""Replies that Gemini CLI makes up, so that the two sides take turns."""

_EXIT_FAILURE: Final = re.compile(
    r"\nExit Code: -?[1-9]\d*(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*"
    r"(?:\n</untrusted_context>)?\Z"
).search
_CALLING, _COMPLETED = StopReason.TOOL_USE.value, StopReason.COMPLETED.value
_TAIL: Final = 300
_COUNTS: Final = ("input", "output", "cached", "thoughts")


def replay(source: Source, lowering: Lowering, compactions: int | None = None) -> Replay:
    log = Log(source, lowering, compactions)
    log.report()
    folders = log.header.get("directories")
    named = text_or_none(folders[0]) if type(folders) is list and folders else None
    head = Conversation(
        origin=NAME,
        id=text_or_none(log.header.get("sessionId")),
        title=text_or_none(log.header.get("summary")),
        cwd=(source.path and project_of(source.path)) or named,
        started=text_or_none(log.header.get("startTime")),
    )
    reader = _Reader(log, lowering)
    return Replay(head, reader.messages(), TOOLSET, log.compactions, reader.state)


class _Reader:
    """A result lies in the next user message, beside its call, or both. The first of these wins."""

    def __init__(self, log: Log, lowering: Lowering) -> None:
        self._log, self._lowering = log, lowering
        self._container = "" if log.document is None else "/messages"
        self._reply, self._reply_index = Spoken(), 0
        self._waiting: list[Call] = []
        self._unnamed: Counter[str | None] = Counter()
        """How many results without an id each tool has had."""
        self._answered: set[str | None] = set()
        self.state = SessionState(
            Mode.PLAN if log.plan_switch >= 0 else None, has_dropped_turn=bool(log.restored)
        )

    def messages(self) -> Iterator[Message]:
        for entry, message, is_answered in self._log.messages():
            if type(message.timestamp) is not str:
                message.timestamp = None
            if entry.speaker == "gemini":
                if self._waiting:
                    yield from self._results_beside_calls()
                yield from self._said_by_model(message, entry.index)
                continue
            parts, index = parts_of(message.content), entry.index
            if any(type(part) is dict and "functionResponse" in part for part in parts):
                # On resuming, Gemini CLI adds at the file's end the messages that it found missing.
                index = self._reply_index if message.id == f"{self._reply.id}_response" else index
                yield from self._results(parts, message, self._place(index, message.content))
                continue
            if self._waiting:
                yield from self._results_beside_calls()
            place = self._place(index, message.content)
            if not is_answered and is_command(parts):
                self._lowering.step(r.WITHHOLD_RECORD, place.pointer, "command")
            else:
                yield from self._said(
                    parts, message, place, "summary" if entry.is_summary else "person"
                )
        yield from self._results_beside_calls()

    def _place(self, index: int, content: Json) -> Place:
        return Place(self._container, index, "/content", 0 if type(content) is list else None)

    def _said_by_model(self, message: Spoken, index: int) -> list[AssistantMessage]:
        calls = message.calls()
        self._reply, self._reply_index, self._waiting = message, index, calls
        self._answered.clear()
        self._unnamed.clear()
        content = _reply_blocks(message, calls)
        place = Place(self._container, index)
        if len(content) == 1 and content[0].as_text() in _FILLERS:
            self._lowering.step(r.WITHHOLD_INJECTED, place.pointer)
            return []
        reply = AssistantMessage(
            tuple(content),
            _CALLING if calls else _COMPLETED,
            message.model if type(message.model) is str else None,
            _usage(message.tokens),
            id=message.id,
            timestamp=message.timestamp,
            place=place,
        )
        return [reply]

    def _results_beside_calls(self) -> Iterator[Message]:
        waiting, self._waiting = self._waiting, []
        for call in waiting:
            if not self._has_had_result(call) and call.result:
                response = {"id": call.id, "name": call.name, "response": {"output": call.result}}
                parts = parts_of(
                    {"functionResponse": response} if type(call.result) is str else call.result
                )
                place = Place(self._container, self._reply_index, "/toolCalls")
                yield from self._results(parts, self._reply, place)

    def _has_had_result(self, call: Call) -> bool:
        """A result without an id goes to the first call of its tool that has none."""
        if call.id and type(call.id) is str and call.id in self._answered:
            return True
        if type(call.name) is str and self._unnamed[call.name]:
            self._unnamed[call.name] -= 1
            return True
        return False

    def _results(self, parts: list[Json], message: Spoken, place: Place) -> list[Message]:
        """Older models take a result's media as the parts after it."""
        results: list[ToolResultMessage] = []
        media: dict[int, list[Content]] = defaultdict(list)
        others: list[Json] = []
        is_repeated = False
        for position, part in enumerate(parts):
            block = PARTS.lift(part)
            if type(block) is ToolResultContent:
                is_repeated = not self._answers(block)
                if not is_repeated:
                    first = None if place.first is None else position
                    at = Place(place.container, place.index, place.inner, first)
                    results.append(result_message := _result(block, message.timestamp, at))
                    self._note_plan_mode(shows_plan_mode(result_message), place)
            elif is_repeated and isinstance(block, c.Media):
                continue
            elif results and isinstance(block, c.Media):
                media[len(results) - 1].append(block)
            else:
                others.append(part)
        for index, blocks in media.items():
            result = replace(results[index].result, content=(*results[index].content, *blocks))
            results[index] = replace(results[index], result=result)
        if not others:
            return [*results]
        usual: Voice = "notice" if message is self._reply else "person"
        return [*results, *self._said(others, message, replace(place, first=None), usual)]

    def _note_plan_mode(self, is_on: bool | None, place: Place) -> None:
        if is_on is not None and (place.index or 0) > self._log.plan_switch:
            self.state.mode = Mode.PLAN if is_on else None

    def _answers(self, block: ToolResultContent) -> bool:
        """Note that a result's call has one. False if it had one before."""
        if not block.tool_use_id:
            self._unnamed[block.tool_name] += bool(self._waiting)
        elif block.tool_use_id in self._answered:
            self._lowering.step(r.WITHHOLD_RECORD, "", "repeated result")
            return False
        self._answered.add(block.tool_use_id)
        return True

    def _said(
        self, parts: list[Json], message: Spoken, place: Place, usual: Voice
    ) -> Iterable[UserMessage]:
        blocks = tuple(map(PARTS.lift, parts))
        whole = UserMessage(blocks, id=message.id, timestamp=message.timestamp, place=place)
        opening = (blocks[0].as_text() or "") if blocks else ""
        if opening.startswith(MANUAL_EXIT):
            self._note_plan_mode(False, place)
        elif opening.startswith("<session_context>"):
            self.state.on_windows = "My operating system is: win32" in opening
        if _is_guarded(parts):
            return [replace(whole, content=(TextContent(parts[0]["text"]), *blocks[1:]))]
        for position, block in enumerate(blocks):
            if type(block) is TextContent and position and block.text.strip() == REFERENCES:
                words = replace(whole, content=blocks[:position])
                files = replace(whole, content=blocks[position:], place=replace(place, first=None))
                return [
                    *by_voice(words, voice_of, self._lowering, usual),
                    *by_voice(files, voice_of, self._lowering, "notice"),
                ]
        return by_voice(whole, voice_of, self._lowering, usual)


def parts_of(content: Json) -> Json:
    if type(content) is not list:
        content = [content] if content else []
    if str in map(type, content):
        return [{"text": part} if type(part) is str else part for part in content]
    return content


def _is_guarded(parts: list[Json]) -> bool:
    """Whether the writer marked these as the person's words, whatever they look like."""
    first = parts[0] if parts else None
    return type(first) is dict and first.get("thought") is False and type(first.get("text")) is str


def is_command(parts: list[Json]) -> bool:
    text = parts[0].get("text") if parts and type(parts[0]) is dict else None
    return type(text) is str and looks_like_command(text) and not _is_guarded(parts)


def _reply_blocks(message: Spoken, calls: list[Call]) -> list[Content]:
    """Content that holds calls or thoughts is the whole reply; else these lie beside it."""
    blocks = _thoughts(message.thoughts) if message.thoughts else []
    if message.content:
        said = list(map(PARTS.lift, parts_of(message.content)))
        kinds = set(map(type, said))
        if ToolUseContent in kinds or c.ThinkingContent in kinds:
            said = [_as_sent(b) if type(b) is ToolUseContent else b for b in said]
            return said if c.ThinkingContent in kinds else blocks + said
        blocks += said
    for call in calls:
        if type(call.name) is str:
            blocks.append(_call(call))
    return blocks


def _thoughts(wire: Json) -> list[Content]:
    blocks: list[Content] = []
    for thought in wire if type(wire) is list else ():
        if type(thought) is dict:
            subject, text = thought.get("subject"), thought.get("description") or ""
            blocks.append(c.ThinkingContent(f"**{subject}** {text}" if subject else str(text)))
    return blocks


def _call(call: Call) -> ToolUseContent:
    arguments = {} if call.args is None else call.args
    return ToolUseContent(id_on_wire(call.id, call.name), call.name, arguments)


def _as_sent(call: ToolUseContent) -> ToolUseContent:
    signature = None if call.signature == UNSIGNED_CALL else call.signature
    return replace(call, id=id_on_wire(call.id, call.name), signature=signature)


def _result(block: ToolResultContent, time: str | None, place: Place) -> ToolResultMessage:
    result, name = block.result, block.tool_name
    if result.is_error:
        result = _with_partial_output(result)
    first = result.content[0] if result.content else None
    # A command's exit code is only in the closing lines of its output.
    if name == SHELL and type(first) is TextContent and _EXIT_FAILURE(first.text[-_TAIL:]):
        result = replace(result, is_error=True)
    call_id = id_on_wire(block.tool_use_id, name)
    return ToolResultMessage(call_id, result, name, timestamp=time, place=place)


def _with_partial_output(result: c.ToolResult) -> c.ToolResult:
    """A cancelled call has its output so far beside the error. Both are text, not data."""
    match result.structured_content:
        case {"output": str(output), "error": str(error), **others} if not others:
            text = TextContent(f"{output}\n{error}" if output else error)
            return c.ToolResult((text, *result.content), True, extensions=result.extensions)
    return result


def _usage(tokens: Json) -> Usage | None:
    if type(tokens) is not dict:
        return None
    given, said, cached, thought = [
        n if type(n := tokens.get(key)) is int else 0 for key in _COUNTS
    ]
    return Usage(given - cached, said + thought, cached, None, thought)
