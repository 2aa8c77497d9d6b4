"""The conversation in a Codex file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, Final, Literal

from msgspec import Struct
from msgspec.structs import replace

from dragoman.agents.codex import forks
from dragoman.agents.codex.entries import ITEM, MAIL, SUMMARY
from dragoman.agents.codex.log import Log
from dragoman.agents.codex.records import ITEMS, NAME
from dragoman.agents.codex.tools import TOOLSET
from dragoman.agents.codex.voices import context_end, declared_voice, voice_of
from dragoman.agents.lines import decoded, objects_in
from dragoman.agents.replay import (
    Replay,
    by_voice,
    text_or_none,
    without_failure_mark,
)
from dragoman.agents.state import SessionState
from dragoman.ir import json
from dragoman.ir.content import Content, TextContent, ToolResult
from dragoman.ir.conversation import (
    AssistantMessage,
    Conversation,
    Message,
    ToolResultMessage,
    UserMessage,
)
from dragoman.ir.extensions import NO_EXTENSIONS, Raw
from dragoman.ir.place import NOWHERE, Place
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source


class Spoken(Struct, gc=False):
    timestamp: Any = None
    payload: Any = None


SPOKEN: Final = json.TypedDecoder[Spoken](Spoken)

_BOOKKEEPING: Final = frozenset(
    {
        "id",
        "status",
        "phase",
        "metadata",
        "internal_chat_message_metadata_passthrough",
    }
)

_PLAIN_PARTS: Final[dict[int, tuple[str, Literal["summary", "notice"]]]] = {
    SUMMARY: ("message", "summary"),
    MAIL: ("content", "notice"),
}

_HEADERS: Final = r"(?:(?:Command|Chunk ID|Wall time)[: ].*\n){0,3}"
# An output has no error flag; these are the ways in which Codex words a failure.
_FAILED: Final = re.compile(
    rf"{_HEADERS}(?:Process exited with code|Exit code:) -?[1-9]"
    r"|Script (?:failed|terminated)|aborted(?: by user|$)|apply_patch verification failed"
    r"|failed in sandbox|failed to parse function arguments|execution error:|unsupported call:"
    r"|(?:exec_command|write_stdin) failed|(?:exec command|patch) rejected|tool call error:"
).match
_RUNNING: Final = re.compile(f"{_HEADERS}Process running with session ID").match
_SCRIPT_EXIT: Final = re.compile(
    r'\{"chunk_id":"\w*","wall_time_seconds":[^,]*,"exit_code":(-?\d+)'
).match
_WRAPPED_EXIT: Final = re.compile(r'"metadata":\{"exit_code":-?[1-9][^{]*\}\}$').search


def replay(source: Source, lowering: Lowering, compactions: int | None = None) -> Replay:
    log = Log(*forks.with_inherited(source), lowering, compactions)
    thread = text_or_none(log.meta.get("id"))
    home = source.path and forks.home_of(source.path)
    head = Conversation(
        origin=NAME,
        id=thread,
        title=text_or_none((home and thread_names(home).get(thread)) or log.title),
        cwd=text_or_none(log.meta.get("cwd")),
        started=text_or_none(log.meta.get("timestamp")),
    )
    return Replay(
        head, _messages(log, lowering), TOOLSET, log.compactions, SessionState(log.mode())
    )


def thread_names(home: str) -> dict[object, object]:
    """The names that people gave their threads, by id."""
    index = os.path.join(home, "session_index.jsonl")
    if not os.path.isfile(index):
        return {}
    with Source.open(index) as source:
        entries = objects_in(line for _, _, line in source.lines())
        return {text_or_none(e.get("id")): e["thread_name"] for e in entries if "thread_name" in e}


def _messages(log: Log, lowering: Lowering) -> Iterator[Message]:
    failed_calls, accounts = log.failed_calls, log.accounts.by_line
    records = decoded(log.source, log.entries.spans(), SPOKEN, lowering)
    for part, (number, record) in zip(log.entries.parts(), records, strict=True):
        if record is None or type(record.payload) is not dict:
            continue
        time = record.timestamp if type(record.timestamp) is str else None
        if part == ITEM:
            item, inner = record.payload, "/payload"
        elif part in _PLAIN_PARTS:
            key, voice = _PLAIN_PARTS[part]
            if text := text_or_none(record.payload.get(key)):
                place = Place("", number - 1, f"/payload/{key}") if number > 0 else NOWHERE
                yield UserMessage((TextContent(text),), voice, timestamp=time, place=place)
            continue
        else:
            item = record.payload["replacement_history"][part]
            inner = f"/payload/replacement_history/{part}"
        # A fork's inherited records have no place in its own file.
        place = Place("", number - 1, inner) if number > 0 else NOWHERE
        for message in messages_of(item, time, place, failed_calls, lowering):
            if number in accounts and type(message) is AssistantMessage:
                model, usage = accounts[number]
                message = replace(message, model=model, usage=usage)
            yield message


def messages_of(
    item: json.JsonDict, time: str | None, place: Place, failed_calls: set[str], lowering: Lowering
) -> Iterable[Message]:
    voice = declared_voice(item) if item.get("role") == "user" else "notice"
    for key in _BOOKKEEPING.intersection(item):
        del item[key]
    if item.get("type") == "reasoning":
        _show_raw_reasoning(item)
    elif item.get("content", ()) is None:
        del item["content"]
    message = ITEMS.lift(item, place)
    if place is not NOWHERE:
        place = message.place
    if message.extensions.fields:
        lowering.withhold(message.extensions, place.pointer)
    if type(message) is AssistantMessage:
        return (AssistantMessage(message.content, timestamp=time, place=place),)
    if type(message) is ToolResultMessage:
        call_id, result = message.tool_call_id, message.result
        if result.extensions.fields:
            result = _with_odd_output(result)
        return (
            ToolResultMessage(
                call_id, _judged(result, call_id in failed_calls), timestamp=time, place=place
            ),
        )
    return by_voice(_as_typed(message, time, place), voice_of, lowering, voice)


def _show_raw_reasoning(item: json.JsonDict) -> None:
    """An open model's reasoning is not summed up or encrypted, but lies in `content` as text."""
    parts, summary = item.pop("content", None), item.get("summary")
    for part in parts if type(parts) is list and type(summary) is list else ():
        match part:
            case {"text": str(text)} if text:
                item["summary"].append({"type": "summary_text", "text": text})


def _with_odd_output(result: ToolResult) -> ToolResult:
    """An output that is neither text nor a list of parts still crosses, as text."""
    odd = result.extensions.get("output")
    if odd is None:
        return result
    return ToolResult((Raw(NAME, odd),), extensions=NO_EXTENSIONS)


def _judged(result: ToolResult, event_failed: bool) -> ToolResult:
    first = result.content[0] if result.content else None
    text = first.text if type(first) is TextContent else ""
    if text[:1] == "[" and (marked := without_failure_mark(result)):
        return marked
    # A command that outlives its call fails, if it does, in the answer to a later one.
    failed = event_failed and not _RUNNING(text)
    if text.startswith("Script completed"):
        exits = [
            found[1]
            for block in result.content[1:]
            if (found := _SCRIPT_EXIT(block.as_text() or ""))
        ]
        failed = exits[-1] != "0" if exits else failed
    elif text.startswith('{"output":'):
        failed = failed or bool(_WRAPPED_EXIT(text[-120:]))
    else:
        failed = failed or bool(_FAILED(text))
    if not failed:
        return result
    return ToolResult(result.content, True, result.structured_content, extensions=result.extensions)


def _as_typed(message: Message, time: str | None, at: Place) -> UserMessage:
    """The app and the IDE extension put their context and the person's words into one text."""
    blocks: list[Content] = []
    for block in message.content:
        if type(block) is TextContent and (end := context_end(block.text)):
            blocks += [TextContent(text) for text in (block.text[:end], block.text[end:]) if text]
        else:
            blocks.append(block)
    place = at if len(blocks) == len(message.content) else Place("", at.index, at.inner)
    return UserMessage(tuple(blocks), timestamp=time, place=place)
