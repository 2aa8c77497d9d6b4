"""The conversation in a Claude Code file."""

from __future__ import annotations

import re
from typing import Any, Final

from msgspec import Struct

from dragoman.agents.claude_code.attachments import told
from dragoman.agents.claude_code.records import MESSAGES, NAME
from dragoman.agents.claude_code.shell_folder import noting_folders
from dragoman.agents.claude_code.tools import TOOLSET
from dragoman.agents.claude_code.tree import Tree
from dragoman.agents.lines import decoded
from dragoman.agents.replay import (
    Other,
    Replay,
    Voice,
    by_voice,
    text_or_none,
)
from dragoman.agents.state import Mode, SessionState
from dragoman.ir import json
from dragoman.ir.content import Content, TextContent
from dragoman.ir.conversation import (
    AssistantMessage,
    Conversation,
    Message,
    UserMessage,
)
from dragoman.ir.extensions import NO_EXTENSIONS, Raw
from dragoman.ir.place import Place
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.splitting import user_messages
from dragoman.providers.anthropic.messages import STOP_REASONS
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
    cwd: Any = None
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
_PROMPTING_COMMAND: Final = (
    r'(?s)<command-message>(?!The "[^"]*" skill is )[^<]*</command-message>\s*'
    r"<command-name>([^<]+)</command-name>\s*(?:<command-args>(.*)</command-args>\s*)?"
)
"""A command that is a prompt. One that Claude Code runs itself opens with its name instead, and
older versions announce in the same markup a skill that the model chose."""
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


_lift_content: Final = MESSAGES.content.lift


def replay(source: Source, lowering: Lowering, compactions: int | None = None) -> Replay:
    tree = Tree(source, lowering, compactions)
    tree.report()
    opening, last = tree.record(tree.first), tree.record(tree.leaf)
    head = Conversation(
        origin=NAME,
        id=text_or_none(last.get("sessionId")),
        title=tree.title,
        cwd=tree.folder(),
        started=text_or_none(opening.get("timestamp")),
    )
    decoder = json.TypedDecoder[Spoken](_SpokenWithUsage if compactions == 0 else Spoken)
    records = decoded(source, tree.spans.of(tree.live), decoder, lowering)
    state = SessionState(Mode.PLAN if tree.is_in_plan_mode else None)
    said = (
        (message, record.cwd)
        for number, record in records
        if record is not None
        for message in messages_of(record, number - 1, lowering)
    )
    messages = noting_folders(said, head.cwd, state.call_folders)
    return Replay(head, messages, TOOLSET, tree.compactions, state)


def messages_of(record: Spoken, index: int, lowering: Lowering) -> list[Message]:
    message, time = record.message, record.timestamp if type(record.timestamp) is str else None
    if isinstance(message, _Message):
        wire, inner = message.content, "/message/content"
    else:
        wire, inner = _beside_message(record)
    place = Place("", index, inner, 0 if type(wire) is list else None)
    content = _lift_content(wire)
    if content is None:
        content = () if wire is None else (Raw(NAME, wire),)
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
    messages: list[Message] = []
    for part in user_messages(content, place, NO_EXTENSIONS, NO_EXTENSIONS, time):
        if type(part) is UserMessage:
            said = _as_typed(part, text_or_none(record.uuid))
            voice_of = _voice_after_result if messages else _voice_of
            messages += by_voice(said, voice_of, lowering, _speaker_of(record))
        else:
            messages.append(part)
    return messages


def _beside_message(record: Spoken) -> tuple[json.Json, str]:
    """The content of a record without a message, and the way to it."""
    attachment = record.attachment
    if type(attachment) is not dict:
        return record.content, "/content"
    if attachment.get("type") == "queued_command":
        return attachment.get("prompt"), "/attachment/prompt"
    return told(attachment), "/attachment"


def _speaker_of(record: Spoken) -> Voice:
    """Whose a record's content is, unless its markup says otherwise."""
    if isinstance(record.message, _Message):
        return "summary" if record.is_compact_summary else "notice" if record.is_meta else "person"
    queued = record.attachment
    if type(queued) is not dict or queued.get("type") != "queued_command":
        return "notice"
    origin = queued.get("origin")
    by_person = (
        queued.get("commandMode", "prompt") == "prompt"
        and not queued.get("isMeta")
        and (type(origin) is not dict or origin.get("kind") == "human")
    )
    return "person" if by_person else "notice"


def _as_typed(message: UserMessage, uuid: str | None) -> UserMessage:
    """The person's words, out of the markup that Claude Code puts into the same text."""
    blocks: list[Content] = []
    for block in message.content:
        marked = block.text if type(block) is TextContent and block.text[:1] == "<" else ""
        if marked and (found := re.match(_LEADING_REMINDERS, marked)) and found.end() < len(marked):
            blocks.append(TextContent(found[0]))
            block = TextContent(marked := marked[found.end() :])
        if marked and (found := re.fullmatch(_PROMPTING_COMMAND, marked)):
            block = TextContent(f"{found[1]} {found[2]}" if found[2] else found[1])
        blocks.append(block)
    place = message.place
    if len(blocks) > len(message.content):
        place = Place("", place.index, place.inner)
    return UserMessage(tuple(blocks), id=uuid, timestamp=message.timestamp, place=place)


def _voice_after_result(text: str) -> Voice:
    return "context" if text == "Tool loaded." else _voice_of(text)


def _voice_of(text: str) -> Voice:
    if text.startswith(_REMINDER) and "</system-reminder>" in text:
        return "context"
    return "notice" if text.startswith(_NOTICES) else "person"
