"""Qwen Code's records as typed values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dragoman.agents.writer import with_results
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    ToolResultMessage,
    UnknownMessage,
    UserMessage,
)
from dragoman.ir.extensions import Extensions, Raw
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.transcript import Record
from dragoman.lowering.policy import FieldNotRepresentable
from dragoman.lowering.splitting import JOINED, split_results
from dragoman.providers.gemini.parts import Parts
from dragoman.wire.shape import Field, Shape, Table, required, with_extensions
from dragoman.wire.spellings import Via


class Records:
    """The records of the agent that is named `origin`."""

    def __init__(self, origin: str) -> None:
        self._origin, self._joined = origin, Extensions(origin, {}, (JOINED,))
        self.parts = parts = Parts(origin)
        listed = Via(
            lambda wire: parts.lift_all(wire) if type(wire) is list else None, parts.lower_all
        )
        content_member = {"parts": required("content", listed)}
        self._user = Shape(UserMessage, origin, {"role": "user", **content_member}, marked=True)
        self._model = Shape(
            AssistantMessage, origin, {"role": "model", **content_member}, marked=True
        )
        envelope: Table = {
            "type": Field("kind", str),
            "uuid": Field("id", str),
            "parentUuid": Field("parent_id", str),
            "timestamp": Field("timestamp", str),
        }
        message = Field("messages", Via(self.lift_content, self._lower_one))
        history = Field("messages", Via(self._lift_history, self._lower_history))
        self._usual = Shape(Record, origin, {**envelope, "message": message})
        self._system = Shape(
            Record, origin, {**envelope, "systemPayload": {"compressedHistory": history}}
        )

    def lift(self, wire: Json) -> Record | None:
        is_system = type(wire) is dict and wire.get("type") == "system"
        return (self._system if is_system else self._usual).lift(wire)

    def lower(self, record: Record) -> Json:
        return (self._system if record.kind == "system" else self._usual).lower(record)

    def lift_content(self, wire: Json) -> tuple[Message, ...]:
        """One of Gemini's contents. The user's side gives a message for each result in it."""
        if (reply := self._model.lift(wire)) is not None:
            return (reply,)
        if (said := self._user.lift(wire)) is not None:
            return split_results(said, self._joined)
        return (UnknownMessage(Raw(self._origin, wire), extensions=Extensions(self._origin)),)

    def _lower_content(self, message: Message) -> Json:
        if type(message) is UnknownMessage:
            return message.raw.value
        if type(message) is ToolResultMessage:
            part = self.parts.lower_result(message.tool_call_id, message.tool_name, message.result)
            return with_extensions({"role": "user", "parts": [part]}, message.extensions.fields)
        shape: Shape[Any] = self._model if type(message) is AssistantMessage else self._user
        return shape.lower(message)

    def with_history(
        self, compaction: JsonDict, kept: Iterable[Message], added: Iterable[ToolResultMessage]
    ) -> JsonDict:
        """A compaction that holds `kept`, with each of `added` right after its call."""
        history = self._lower_history(with_results(kept, added))
        payload = compaction["systemPayload"] | {"compressedHistory": history}
        return compaction | {"systemPayload": payload}

    def _lift_history(self, wire: Json) -> tuple[Message, ...] | None:
        if type(wire) is not list:
            return None
        return tuple([message for content in wire for message in self.lift_content(content)])

    def _lower_history(self, messages: Iterable[Message]) -> list[Json]:
        contents: list[Json] = []
        for message in messages:
            content = self._lower_content(message)
            if contents and JOINED in message.extensions.layout:
                contents[-1]["parts"] += content["parts"]
            else:
                contents.append(content)
        return contents

    def _lower_one(self, messages: tuple[Message, ...]) -> Json:
        first, *others = self._lower_history(messages) or [{"role": "user", "parts": []}]
        if others:
            raise FieldNotRepresentable("a record holds one content", self._origin)
        return first
