"""The conversation in a Claude Code file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Final

from msgspec import Struct

from dragoman.ir import json
from dragoman.ir.content import Content, TextContent, ToolResultContent
from dragoman.ir.conversation import AssistantMessage, Conversation, Message, UserMessage
from dragoman.ir.extensions import NO_EXTENSIONS, Raw
from dragoman.ir.place import Place
from dragoman.lowering.lowering import Lowering
from dragoman.providers.anthropic.messages import STOP_REASONS, split_results
from dragoman.transcripts.claude_code.attachments import told
from dragoman.transcripts.claude_code.records import MESSAGES, NAME
from dragoman.transcripts.claude_code.tools import TOOLSET
from dragoman.transcripts.claude_code.tree import Tree
from dragoman.transcripts.replay import (
    Other,
    Replay,
    Voice,
    by_voice,
    decode_for_crossing,
    text_or_none,
)
from dragoman.wire.source import Source


class _Message(Struct, gc=False):
    id: Any = None
    model: Any = None
    content: Any = None
    stop_reason: Any = None


class _Accounted(_Message, gc=False):
    usage: Any = None


class Spoken(Struct, gc=False, rename="camel"):
    """The members of a record that the conversation is made from."""

    type: Any = None
    uuid: Any = None
    timestamp: Any = None
    is_meta: Any = False
    is_compact_summary: Any = False
    message: _Message | list[Any] | Other = None
    attachment: Any = None
    content: Any = None


class _SpokenWithUsage(Spoken, gc=False, rename="camel"):
    """For a whole history, which is for people to read. No target takes usage."""

    message: _Accounted | list[Any] | Other = None


_REMINDER: Final = "<system-reminder>"
_LEADING_REMINDERS: Final = r"(?s)(?:<system-reminder>.*?</system-reminder>\s*)+"
_NOTICES: Final = (
    "<command-",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<ide_",
    "<task-notification>",
    "<teammate-message",
    "<user-memory-input>",
    "<user-prompt-submit-hook>",
    "[Request interrupted by user",
    "[Image: source:",
)


def replay(source: Source, lowering: Lowering, compactions: int | None = None) -> Replay:
    tree = Tree(source, lowering, compactions)
    tree.report()
    opening, last = tree.record(tree.first), tree.record(tree.leaf)
    head = Conversation(
        origin=NAME,
        id=text_or_none(last.get("sessionId")),
        title=tree.title,
        cwd=text_or_none(opening.get("cwd") or last.get("cwd")),
        started=text_or_none(opening.get("timestamp")),
    )
    members = _SpokenWithUsage if compactions == 0 else Spoken
    return Replay(
        head, _messages(tree, json.TypedDecoder(members), lowering), TOOLSET, tree.compactions
    )


def _messages(
    tree: Tree, decoder: json.TypedDecoder[Spoken], lowering: Lowering
) -> Iterator[Message]:
    for number, line in tree.live_lines():
        record = decode_for_crossing(decoder, line, number, lowering)
        if record is not None:
            yield from messages_of(record, number - 1, lowering)


def messages_of(record: Spoken, index: int, lowering: Lowering) -> list[Message]:
    time = record.timestamp if type(record.timestamp) is str else None
    wire, inner, voice = _content_of(record)
    place = Place("", index, inner, 0 if type(wire) is list else None)
    content = MESSAGES.content.lift(wire)
    if content is None:
        content = () if wire is None else (Raw(NAME, wire),)
    message = record.message
    if record.type == "assistant" and isinstance(message, _Message):
        reply = AssistantMessage(
            content,
            STOP_REASONS.lift(message.stop_reason),
            message.model if type(message.model) is str else None,
            MESSAGES.usage.lift(message.usage) if type(message) is _Accounted else None,
            id=message.id if type(message.id) is str else None,
            timestamp=time,
            place=place,
        )
        return [reply]
    whole = UserMessage(content, id=text_or_none(record.uuid), timestamp=time, place=place)
    parts = (
        split_results(whole, NO_EXTENSIONS) if ToolResultContent in map(type, content) else (whole,)
    )
    messages: list[Message] = []
    for part in parts:
        if type(part) is UserMessage:
            messages += by_voice(_reminders_apart(part), _voice_of, lowering, voice)
        else:
            messages.append(part)
    return messages


def _content_of(record: Spoken) -> tuple[json.Json, str, Voice]:
    """A record's content, the way to it, and whose it is unless its markup says otherwise."""
    if isinstance(record.message, _Message):
        voice: Voice = (
            "summary" if record.is_compact_summary else "notice" if record.is_meta else "person"
        )
        return record.message.content, "/message/content", voice
    queued = record.attachment
    if type(queued) is dict and queued.get("type") != "queued_command":
        return told(queued), "/attachment", "notice"
    if type(queued) is dict:
        origin = queued.get("origin")
        by_person = (
            queued.get("commandMode", "prompt") == "prompt"
            and not queued.get("isMeta")
            and (type(origin) is not dict or origin.get("kind") == "human")
        )
        return queued.get("prompt"), "/attachment/prompt", "person" if by_person else "notice"
    return record.content, "/content", "notice"


def _reminders_apart(message: UserMessage) -> UserMessage:
    """Some clients put reminders and the person's words into one text."""
    blocks: list[Content] = []
    for block in message.content:
        found = type(block) is TextContent and re.match(_LEADING_REMINDERS, block.text)
        if found and (words := found.string[found.end() :]):
            blocks += (TextContent(found[0]), TextContent(words))
        else:
            blocks.append(block)
    if len(blocks) == len(message.content):
        return message
    place = Place("", message.place.index, message.place.inner)
    return UserMessage(tuple(blocks), id=message.id, timestamp=message.timestamp, place=place)


def _voice_of(text: str) -> Voice:
    if text.startswith(_REMINDER) and "</system-reminder>" in text:
        return "context"
    return "notice" if text.startswith(_NOTICES) else "person"
