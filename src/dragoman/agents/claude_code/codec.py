"""Claude Code's file format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from dragoman.agents.claude_code import attachments, markup
from dragoman.agents.claude_code.shell_folder import noting_folders
from dragoman.agents.claude_code.store import ClaudeStore
from dragoman.agents.claude_code.timeline import TITLES, ClaudeTimeline
from dragoman.agents.claude_code.tools import TOOLSET
from dragoman.agents.claude_code.writer import SESSION_MEMBERS, SHOWN_ONLY, ClaudeWriter
from dragoman.agents.codec import REMOVED, TranscriptCodec
from dragoman.agents.destination import Destination
from dragoman.agents.injected import split_by_source
from dragoman.agents.lines import only
from dragoman.agents.replay import text_or_none
from dragoman.agents.spec import Agent
from dragoman.agents.summary import Facts
from dragoman.agents.timeline import Timeline
from dragoman.history.limits import rules_for_writing
from dragoman.ir import features as f
from dragoman.ir.content import ThinkingContent, text_of
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    StopReason,
    ToolResultMessage,
    UserMessage,
)
from dragoman.ir.extensions import NO_EXTENSIONS
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.place import Place
from dragoman.ir.transcript import Record
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.policy import FieldNotRepresentable
from dragoman.providers.anthropic.blocks import ISSUER
from dragoman.providers.anthropic.messages import Messages
from dragoman.wire.shape import Field, Shape, Table
from dragoman.wire.spellings import Via, as_blocks

_GIVEN: Final = f.IMAGE | f.DOCUMENT | f.TEXT_DOCUMENT | f.MEDIA_URL
_RECORD: Final[Table] = {
    "type": Field("kind", str),
    "uuid": Field("id", str),
    "parentUuid": Field("parent_id", str),
    "timestamp": Field("timestamp", str),
}
_USAGE: Final = only(
    "input_tokens output_tokens cache_read_input_tokens cache_creation_input_tokens",
    output_tokens_details=only("thinking_tokens"),
)


class ClaudeCodec(TranscriptCodec):
    toolset = TOOLSET
    sends_to = "anthropic"
    history_rules = rules_for_writing(
        sends_to,
        user=_GIVEN,
        assistant=f.THINKING | f.UNSIGNED_THINKING | f.TOOL_USE | f.OBJECT_ARGUMENTS,
        result=_GIVEN | f.TOOL_USE | f.FAILURE_FLAG,
    )
    issuers = frozenset({ISSUER})
    store_class = ClaudeStore
    timeline_class = ClaudeTimeline
    needed_members = only(
        "type subtype uuid timestamp cwd content attachment customTitle"
        " isMeta isCompactSummary isApiErrorMessage isSidechain",
        message=only("role id model content stop_reason", usage=_USAGE),
    )

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.messages = Messages(agent.name, replies=True)
        message = Field("messages", Via(self._lift_message, self._lower_message))
        self._record = Shape(Record, agent.name, {**_RECORD, "message": message})

    def lift_record(self, wire: Json) -> Record | None:
        return self._record.lift(wire)

    def lower_record(self, record: Record) -> Json:
        return self._record.lower(record)

    def _lift_message(self, wire: Json) -> tuple[Message, ...] | None:
        return self.messages.lift(wire) if type(wire) is dict else None

    def _lower_message(self, messages: tuple[Message, ...]) -> Json:
        first, *others = self.messages.lower(messages) or [{"role": "user", "content": []}]
        if others:
            raise FieldNotRepresentable("a record holds the messages of one speaker", self.name)
        return first

    def writer(self, destination: Destination, lowering: Lowering) -> ClaudeWriter:
        return ClaudeWriter(destination, lowering, self.messages.blocks)

    def facts_in(self, wire: JsonDict) -> Facts | None:
        if (key := TITLES.get(str(wire.get("type")))) is not None:
            return Facts(title=wire.get(key) or None)
        return Facts(wire.get("sessionId"), wire.get("cwd"), started=wire.get("timestamp"))

    def messages_of(self, timeline: Timeline, indexes: Iterable[int]) -> Iterator[Message]:
        assert isinstance(timeline, ClaudeTimeline)
        with_folders = (
            (message, wire.get("cwd"))
            for index, wire in timeline.read(indexes, self.decoder)
            for message in self.messages_in(wire, index, timeline.lowering)
        )
        return noting_folders(with_folders, timeline.folder(), timeline.state.call_folders)

    def messages_in(self, wire: Json, index: int, lowering: Lowering) -> Sequence[Message]:
        sent, inner = _message_in(wire)
        if sent.get("content") is None:
            return ()
        time = wire["timestamp"] if type(wire.get("timestamp")) is str else None
        messages: list[Message] = []
        for stored in self.messages.lift(sent, Place("", index, inner, 0)):
            if type(stored) is not UserMessage:
                messages.append(replace(stored, timestamp=time, extensions=NO_EXTENSIONS))
                continue
            content, place = markup.as_typed(stored.content), stored.place
            if len(content) > len(stored.content) or inner == "/attachment":
                place = Place("", index, inner)
            id = text_or_none(wire.get("uuid"))
            said = UserMessage(content, id=id, timestamp=time, place=place)
            source_of = markup.source_after_result if messages else markup.source_of
            messages += split_by_source(said, source_of, lowering, markup.source_of_record(wire))
        if wire.get("isApiErrorMessage") is True:
            replies = (each for each in messages if type(each) is AssistantMessage)
            return [replace(reply, stop_reason=StopReason.ERROR) for reply in replies]
        return messages

    def first_prompt(self, messages: Iterable[Message]) -> str | None:
        """The first words, or the last command if the person typed nothing else."""
        command = None
        for message in messages:
            if words := self.words_of(message):
                return words
            if type(message) is UserMessage:
                command = markup.typed_command(text_of(message.content[:1])) or command
        return command

    def stored_messages(self, wire: Json) -> Sequence[Message]:
        has_message = type(wire.get("message")) is dict
        return self.messages.lift(_message_in(wire)[0]) if has_message else ()

    def emptied(self, wire: JsonDict) -> list[Json]:
        """A notice that is shown and never sent keeps the record's place in the tree."""
        blocks = [block for message in self.stored_messages(wire) for block in message.content]
        thoughts = [b.text for b in blocks if type(b) is ThinkingContent and b.text.strip()]
        text = "\n".join(["Thinking:", *thoughts]) if thoughts else REMOVED
        kept = {key: wire[key] for key in (*_RECORD, *SESSION_MEMBERS) if key in wire}
        return [kept | {"type": "system", "content": text} | SHOWN_ONLY]

    def refilled(
        self, wire: JsonDict, kept: Sequence[Message], added: Sequence[ToolResultMessage]
    ) -> tuple[list[Json], Sequence[Message]]:
        """The kept messages become one, which is all that a record has room for."""
        message, *others = self.messages.lower(kept)
        if others:
            pieces = (as_blocks(each["content"]) for each in (message, *others))
            message["content"] = [block for blocks in pieces for block in blocks]
        if added:  # Results are gathered by the id of their reply.
            message.setdefault("id", f"msg_{wire.get('uuid')}")
        record = wire | {"message": message}
        if ToolResultMessage not in map(type, kept):
            record.pop("toolUseResult", None)
        return [record], added


def _message_in(record: JsonDict) -> tuple[JsonDict, str]:
    """The Anthropic message that a record stands for, and the way to its content in the record."""
    message, kind = record.get("message"), record.get("type")
    if type(message) is dict and kind in ("user", "assistant"):
        # Claude Code goes by a record's type, whatever role its message names.
        sent = message if message.get("role") == kind else message | {"role": kind}
        return sent, "/message/content"
    attachment, content, inner = record.get("attachment"), None, "/attachment"
    if record.get("subtype") == "local_command":
        content, inner = record.get("content"), "/content"
    elif type(attachment) is dict and attachment.get("type") == "queued_command":
        content, inner = attachment.get("prompt"), "/attachment/prompt"
    elif type(attachment) is dict:
        is_sent = attachments.is_sent(attachment.get("type"), attachment.get("hookEvent"))
        content = attachments.content_of(attachment) if is_sent else None
    return {"role": "user", "content": content}, inner
