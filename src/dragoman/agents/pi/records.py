"""pi's entries as typed values."""

from __future__ import annotations

from typing import Any, Final, Literal

from dragoman.agents.message_shapes import ByType, ResultMessage
from dragoman.agents.pi.blocks import ISSUERS, blocks_of, issuer_of
from dragoman.ir.content import Content, TextContent, ToolResult, text_of
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    StopReason,
    SystemMessage,
    ToolResultMessage,
    UnknownMessage,
    Usage,
    UserMessage,
)
from dragoman.ir.extensions import Extensions, Raw
from dragoman.ir.json import Json
from dragoman.ir.transcript import Record
from dragoman.lowering.policy import FieldNotRepresentable
from dragoman.wire.shape import Field, Shape, Spelling, Table
from dragoman.wire.spellings import TextOrBlocks, Via, codes

_STOP_REASONS: Final = codes(
    {
        "stop": StopReason.COMPLETED,
        "toolUse": StopReason.TOOL_USE,
        "length": StopReason.LENGTH,
        "aborted": StopReason.CANCELLED,
        "error": StopReason.ERROR,
    }
)
_USAGE: Final[Table] = {
    "input": Field("input_tokens", int),
    "output": Field("output_tokens", int),
    "cacheRead": Field("cache_read_tokens", int),
    "cacheWrite": Field("cache_write_tokens", int),
    "reasoning": Field("reasoning_tokens", int),
}
_ENTRY: Final[Table] = {
    "type": Field("kind", str),
    "id": Field("id", str),
    "parentId": Field("parent_id", str),
    "timestamp": Field("timestamp", str),
}

_Injected = Literal["summary", "notice"]


class Entries(ByType):
    """The entries of pi, or of the fork that is named `origin`."""

    text = Via(lambda wire: (TextContent(wire),) if type(wire) is str else None, text_of)

    def __init__(self, origin: str) -> None:
        self._origin, self._own = origin, Extensions(origin)
        self.blocks = blocks_of(origin, origin)
        self.content = content = TextOrBlocks(self.blocks, usual=list)
        content_member = {"content": Field("content", content)}
        self._by_role: dict[str, Shape[Any]] = {
            "user": Shape(UserMessage, origin, {"role": "user", **content_member}, marked=True),
            "system": Shape(
                SystemMessage, origin, {"role": "system", **content_member}, marked=True
            ),
        }
        self.add_role("bashExecution", "output", self.text, "notice")
        self.add_role("custom", "content", content, "notice")
        self.add_role("hookMessage", "content", content, "notice")
        self.add_role("branchSummary", "summary", self.text, "summary")
        self.add_role("compactionSummary", "summary", self.text, "summary")
        outcome: Table = {"isError": Field("is_error", bool)}
        result = Shape(ToolResult, origin, {"role": "toolResult", **content_member, **outcome})
        self._result = ResultMessage(origin, "toolCallId", result, "toolName")
        # What a vendor signs in a borrowed API goes back only to this agent.
        self._replies = {issuer: self._reply(issuer or origin) for issuer in (None, *ISSUERS)}
        message = Field("messages", Via(self._lift_message, self._lower_message))
        summary = self._entry({"summary": self._inline_content(self.text, "summary")})
        by_type = {
            "compaction": summary,
            "branch_summary": summary,
            "custom_message": self._entry({"content": self._inline_content(content, "notice")}),
            "context_edit": self._entry(
                {"replacement": {"content": self._inline_content(content, "notice")}}
            ),
        }
        super().__init__(by_type, self._entry({"message": message}))

    def add_role(self, role: str, key: str, kind: Spelling, injected: _Injected) -> None:
        """Declare a message that the agent adds on the user's side, with its content at `key`."""
        table: Table = {"role": role, key: Field("content", kind)}
        fixed = {"injected": injected}
        self._by_role[role] = Shape(UserMessage, self._origin, table, fixed=fixed, hint=role)

    def _entry(self, more: Table) -> Shape[Record]:
        return Shape(Record, self._origin, {**_ENTRY, **more})

    def _reply(self, issuer: str) -> Shape[AssistantMessage]:
        content = TextOrBlocks(blocks_of(self._origin, issuer), usual=list)
        table: Table = {
            "role": "assistant",
            "content": Field("content", content),
            "model": Field("model", str),
            "usage": Field("usage", Shape(Usage, self._origin, _USAGE)),
            "stopReason": Field("stop_reason", _STOP_REASONS),
            "responseId": Field("id", str),
        }
        return Shape(AssistantMessage, self._origin, table, marked=True)

    def _inline_content(self, kind: Spelling, injected: _Injected) -> Field:
        """Content that stands in the entry itself, with no message around it."""

        def lift(wire: Json) -> tuple[Message] | None:
            content: tuple[Content, ...] | None = kind.lift(wire)
            if content is None:
                return None
            return (UserMessage(content, injected, extensions=self._own),)

        return Field(
            "messages", Via(lift, lambda messages: kind.lower(self._only(messages).content))
        )

    def _lift_message(self, wire: Json) -> tuple[Message] | None:
        if type(wire) is not dict:
            return None
        role = wire.get("role")
        message: Message | None = None
        if role == "assistant":
            message = self._replies[issuer_of(wire.get("provider"), wire.get("api"))].lift(wire)
        elif role == "toolResult":
            message = self._result.lift(wire)
        elif type(role) is str and role in self._by_role:
            message = self._by_role[role].lift(wire)
        return (message or UnknownMessage(Raw(self._origin, wire), extensions=self._own),)

    def _lower_message(self, messages: tuple[Message, ...]) -> Json:
        message = self._only(messages)
        extensions = message.extensions
        if type(message) is AssistantMessage:
            issuer = issuer_of(extensions.get("provider"), extensions.get("api"))
            return self._replies[issuer].lower(message)
        if type(message) is ToolResultMessage:
            return self._result.lower(message)
        if type(message) is UnknownMessage:
            return message.raw.value
        roles = self._by_role
        hinted = next((roles[hint] for hint in extensions.layout if hint in roles), None)
        return (hinted and hinted.lower(message)) or roles[message.role].lower(message)

    def _only(self, messages: tuple[Message, ...]) -> Message:
        if len(messages) != 1:
            raise FieldNotRepresentable("an entry holds one message", self._origin)
        return messages[0]
