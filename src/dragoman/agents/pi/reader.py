"""The conversation in a pi file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, Final

from msgspec import Struct

from dragoman.agents.lines import decoded, without_half_surrogates
from dragoman.agents.pi.blocks import NAME, content_from, issuer_of
from dragoman.agents.pi.records import CONTENT, STOP_REASONS
from dragoman.agents.pi.tools import TOOLSET
from dragoman.agents.pi.tree import Tree
from dragoman.agents.pi.writer import IMPORTED, SUMMARY_TYPE
from dragoman.agents.replay import (
    Other,
    Replay,
    Voice,
    by_voice,
    text_or_none,
)
from dragoman.agents.state import SessionState
from dragoman.ir import json
from dragoman.ir.content import Content, TextContent, ToolResult
from dragoman.ir.conversation import (
    AssistantMessage,
    Conversation,
    Message,
    ToolResultMessage,
    Usage,
    UserMessage,
)
from dragoman.ir.extensions import Raw
from dragoman.ir.json import Json
from dragoman.ir.place import Place
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source


class _Usage(Struct, gc=False, rename="camel"):
    input: Any = None
    output: Any = None
    cache_read: Any = None
    cache_write: Any = None
    reasoning: Any = None


class _Message(Struct, gc=False, rename="camel"):
    role: Any = None
    content: Any = None
    provider: Any = None
    api: Any = None
    model: Any = None
    response_id: Any = None
    stop_reason: Any = None
    tool_call_id: Any = None
    tool_name: Any = None
    is_error: Any = None


class _Accounted(_Message, gc=False):
    usage: _Usage | list[Any] | Other = None


class _Spoken(Struct, gc=False):
    id: Any = None
    timestamp: Any = None
    message: _Message | list[Any] | Other = None


class _SpokenWithUsage(_Spoken, gc=False):
    """For a whole history, which is for people to read. No target takes usage."""

    message: _Accounted | list[Any] | Other = None


_COMPACTED: Final = (
    "The conversation history before this point was compacted into the following summary:"
    "\n\n<summary>\n{}\n</summary>"
)
_BRANCHED: Final = (
    "The following is a summary of a branch that this conversation came back from:"
    "\n\n<summary>\n{}</summary>"
)
_SUMMARIES: Final = {
    "compaction": _COMPACTED,
    "compactionSummary": _COMPACTED,
    "branch_summary": _BRANCHED,
    "branchSummary": _BRANCHED,
}
"""The frames in which pi sends a summary to the model."""

_SIDES: Final = ("toolResult", "assistant", "user")
_SKILL: Final = r'(?s)(<skill name="[^"]+" location="[^"]+">\n.*?\n</skill>)(?:\n\n(.+))?'


def replay(source: Source, lowering: Lowering, compactions: int | None = None) -> Replay:
    tree = Tree(source, lowering, compactions)
    tree.report()
    head = Conversation(
        origin=NAME,
        id=text_or_none(tree.header.get("id")),
        title=tree.title,
        cwd=text_or_none(tree.header.get("cwd")),
        started=text_or_none(tree.header.get("timestamp")),
    )
    decoder = json.TypedDecoder[_Spoken](_SpokenWithUsage if compactions == 0 else _Spoken)
    messages = _messages(source, tree, decoder, lowering)
    return Replay(head, messages, TOOLSET, tree.compactions, SessionState(tree.mode()))


def _messages(
    source: Source, tree: Tree, decoder: json.TypedDecoder[_Spoken], lowering: Lowering
) -> Iterator[Message]:
    edits = tree.replacements
    entries = decoded(source, tree.spans.of(tree.live), decoder, lowering)
    for node, (number, entry) in zip(tree.live, entries, strict=True):
        if entry is None:
            continue
        message, index = entry.message, number - 1
        time = entry.timestamp if type(entry.timestamp) is str else None
        edit = without_half_surrogates(edits[number], number, lowering) if number in edits else None
        if not isinstance(message, _Message) or message.role not in _SIDES:
            yield from _aside(tree.spans.record(node), edit, index, time, lowering)
            continue
        if edit is not None:
            message.content = edit
        if message.role == "toolResult":
            yield _result(message, index, time)
        elif message.role == "assistant":
            yield _reply(message, index, time)
        else:
            yield from _prompt(message.content, text_or_none(entry.id), index, time, lowering)


def _or_raw(content: tuple[Content, ...] | None, wire: Json) -> tuple[Content, ...]:
    return content if content is not None else () if wire is None else (Raw(NAME, wire),)


def _place(index: int, content: Json) -> Place:
    return Place("", index, "/message/content", 0 if type(content) is list else None)


def _result(message: _Message, index: int, time: str | None) -> ToolResultMessage:
    wire, call_id, name = message.content, message.tool_call_id, message.tool_name
    return ToolResultMessage(
        call_id.partition("|")[0] if type(call_id) is str else None,
        ToolResult(_or_raw(CONTENT.lift(wire), wire), message.is_error is True),
        name if type(name) is str else None,
        timestamp=time,
        place=Place("", index, "/message"),
    )


def _reply(message: _Message, index: int, time: str | None) -> AssistantMessage:
    wire, provider = message.content, message.provider
    for block in wire if type(wire) is list else ():
        # With OpenAI's Responses, the id of the call's item follows a bar.
        if type(block) is dict and type(call_id := block.get("id")) is str and "|" in call_id:
            block["id"] = call_id.partition("|")[0]
    is_own = provider != IMPORTED
    return AssistantMessage(
        _or_raw(content_from(issuer_of(provider, message.api)).lift(wire), wire),
        STOP_REASONS.lift(message.stop_reason),
        message.model if is_own and type(message.model) is str else None,
        _usage(message.usage) if is_own and type(message) is _Accounted else None,
        id=message.response_id if type(message.response_id) is str else None,
        timestamp=time,
        place=_place(index, wire),
    )


def _usage(usage: object) -> Usage | None:
    if type(usage) is not _Usage:
        return None
    counts = (usage.input, usage.output, usage.cache_read, usage.cache_write, usage.reasoning)
    return Usage(*[count if type(count) is int else None for count in counts])


def _prompt(
    wire: Json, entry_id: str | None, index: int, time: str | None, lowering: Lowering
) -> Iterable[UserMessage]:
    content, place = _or_raw(CONTENT.lift(wire), wire), _place(index, wire)
    first = content[0] if content else None
    if type(first) is TextContent and (skill := _skill_in(first.text)) and skill[2]:
        content = (TextContent(skill[1]), TextContent(skill[2]), *content[1:])
        place = _place(index, None)
    message = UserMessage(content, id=entry_id, timestamp=time, place=place)
    return by_voice(message, _voice_of, lowering)


def _voice_of(text: str) -> Voice:
    return "notice" if _skill_in(text) else "person"


def _skill_in(text: str) -> re.Match[str] | None:
    return re.fullmatch(_SKILL, text) if text.startswith("<skill") else None


def _aside(
    entry: Json, edit: Json, index: int, time: str | None, lowering: Lowering
) -> Iterable[UserMessage]:
    """What pi or an extension says on the user's side. These are rare, so each is read whole."""
    if not entry:
        return ()
    if json.holds_half_surrogate(entry):
        entry = json.replace_half_surrogates(entry)
    said = entry["message"] if entry["type"] == "message" else entry
    kind = said["type" if said is entry else "role"]
    voice: Voice = "notice"
    if kind in _SUMMARIES:
        wire, voice = _SUMMARIES[kind].format(said.get("summary") or ""), "summary"
    elif kind == "bashExecution":
        wire = _shell_report(said)
    else:
        wire = said.get("content") if edit is None else edit
        voice = "summary" if said.get("customType") == SUMMARY_TYPE else voice
    message = UserMessage(
        _or_raw(CONTENT.lift(wire), wire),
        id=text_or_none(entry.get("id")),
        timestamp=time,
        place=Place("", index),
    )
    return by_voice(message, _voice_of, lowering, voice)


def _shell_report(run: json.JsonDict) -> str:
    """A command that the person ran with `!`, as pi tells the model of it."""
    output = f"```\n{run['output']}\n```" if run.get("output") else "(no output)"
    parts = [f"Ran `{run.get('command')}`\n{output}"]
    if run.get("cancelled"):
        parts.append("(command cancelled)")
    elif run.get("exitCode"):
        parts.append(f"Command exited with code {run['exitCode']}")
    if run.get("truncated"):
        path = run.get("fullOutputPath")
        parts.append(f"[Output truncated. Full output: {path}]" if path else "[Output truncated]")
    return "\n\n".join(parts)
