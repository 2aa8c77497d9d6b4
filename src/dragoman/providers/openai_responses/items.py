"""Responses items. Each lifts to one message; a reply lowers to one item a run of its blocks."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from typing import Any, Final

from msgspec.structs import replace

from dragoman.ir import content as c
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UnknownMessage,
    UserMessage,
)
from dragoman.ir.extensions import Extensions, Raw
from dragoman.ir.json import Json
from dragoman.ir.place import NOWHERE, Place
from dragoman.providers.openai_responses.parts import ISSUED, parts_for
from dragoman.wire.shape import ANY, Field, Shape, Table, required, with_extensions
from dragoman.wire.spellings import Blocks, TextOrBlocks

_Lift = Callable[[Json, Place], Message | None]

_HOSTED_CALLS: Final = {"web_search_call": "action"}
"""The items of tools that the provider runs, each with the member that holds its input."""

_OWN_ITEM: Final = (c.ToolUseContent, c.HostedToolContent, c.CompactionContent)
_GENERATED: Final = "generated"


class Items:
    """Items as `origin` stores them: the API itself, or a tool that keeps its items."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self._mark = Extensions(origin)
        self._input_parts = parts_for(origin, "input_text")
        self._messages = self._message_shapes()
        self._whole_items = Blocks(origin, self._item_shapes())
        self._outputs = self._output_shapes()
        self._thought = Shape(
            c.ThinkingContent, origin, {"type": "summary_text", "text": required("text", str)}
        )
        self._lifts: dict[object, _Lift] = {
            "message": self._lift_message,
            None: self._lift_message,
            "reasoning": self._lift_reasoning,
            **dict.fromkeys(self._whole_items.tags(), self._lift_whole_item),
            **dict.fromkeys(self._outputs, self._lift_output),
        }

    def _message_shapes(self) -> dict[str, list[Shape[Any]]]:
        """For each role, its shapes; those with a layout hint come first."""
        given = TextOrBlocks(self._input_parts, usual=list)
        said = TextOrBlocks(parts_for(self.origin, "output_text"), usual=list)

        def shapes(kind: type[Any], role: str, hint: str | None = None) -> list[Shape[Any]]:
            content = required("content", said if kind is AssistantMessage else given)
            table: Table = {"role": role, "content": content}
            return [
                Shape(kind, self.origin, {"type": "message", **table}, hint=hint, marked=True),
                Shape(kind, self.origin, table, hint=f"untyped {role}"),
            ]

        return {
            "user": shapes(UserMessage, "user"),
            "assistant": shapes(AssistantMessage, "assistant"),
            "developer": shapes(SystemMessage, "developer"),
            "system": shapes(SystemMessage, "system", hint="system"),
        }

    def _item_shapes(self) -> list[Shape[Any]]:
        """The blocks of a reply that are items of their own."""
        origin, call_id = self.origin, Field("id", str)
        named: Table = {
            "call_id": call_id,
            "name": required("name", str),
            "namespace": Field("namespace", str),
        }

        def built_in(name: str, key: str) -> Shape[Any]:
            table: Table = {"type": f"{name}_call", "call_id": call_id, key: Field("input", ANY)}
            return Shape(c.ToolUseContent, origin, table, fixed={"name": name}, hint=name)

        return [
            built_in("local_shell", "action"),
            built_in("tool_search", "arguments"),
            Shape(
                c.ToolUseContent,
                origin,
                {"type": "function_call", **named, "arguments": Field("input", ANY)},
                fixed={"freeform": False},
            ),
            Shape(
                c.ToolUseContent,
                origin,
                {"type": "custom_tool_call", **named, "input": required("input", str)},
                fixed={"freeform": True},
            ),
            Shape(
                c.ImageContent,
                origin,
                {"type": "image_generation_call", "result": required("data", str)},
                fixed={"mime_type": "image/png"},
                hint=_GENERATED,
            ),
            Shape(c.CompactionContent, origin, {"type": "compaction"}, fixed={"origin": origin}),
            *[
                Shape(
                    c.HostedToolContent,
                    origin,
                    {"type": tag, key: Field("input", ANY)},
                    fixed={"origin": origin, "kind": tag},
                )
                for tag, key in _HOSTED_CALLS.items()
            ],
        ]

    def _output_shapes(self) -> dict[str, Shape[c.ToolResult]]:
        output: Table = {"output": Field("content", TextOrBlocks(self._input_parts, usual=str))}
        tables: dict[str, Table] = {
            "function_call_output": output,
            "custom_tool_call_output": output,
            "tool_search_output": {"tools": Field("structured_content", ANY)},
        }
        return {tag: Shape(c.ToolResult, self.origin, table) for tag, table in tables.items()}

    def lift(self, wire: Json, place: Place = NOWHERE) -> Message:
        """`place` is that of the item; the way from there to its blocks is added here."""
        tag = wire.get("type") if type(wire) is dict else ""
        lift = self._lifts.get(tag) if tag is None or type(tag) is str else None
        message = lift and lift(wire, place)
        return message or UnknownMessage(Raw(self.origin, wire), place=place, extensions=self._mark)

    def _lift_message(self, wire: Json, at: Place) -> Message | None:
        role = wire.get("role")
        shapes = self._messages.get(role) if type(role) is str else None
        first = 0 if type(wire.get("content")) is list else None
        place = Place(at.container, at.index, f"{at.inner}/content", first)
        message: Message | None = (
            shapes and shapes[wire.get("type") is None].lift(wire, place)
        ) or None
        return message

    def _lift_whole_item(self, wire: Json, place: Place) -> Message | None:
        block = self._whole_items.lift(wire)
        if type(block) is Raw:
            return None
        return AssistantMessage((block,), place=place, extensions=self._mark)

    def _lift_output(self, wire: Json, place: Place) -> Message | None:
        rest = wire.copy()
        tag = rest.pop("type")
        call_id = rest.pop("call_id") if type(rest.get("call_id")) is str else None
        result = self._outputs[tag].lift(rest)
        layout = Extensions(self.origin, {}, (tag,))
        if result is None:
            return None
        return ToolResultMessage(call_id, result, place=place, extensions=layout)

    def _lift_reasoning(self, wire: Json, place: Place) -> Message | None:
        """One block a summary part, the first of them signed. No summary gives one empty block."""
        rest = wire.copy()
        del rest["type"]
        summary = rest.pop("summary", None)
        if type(summary) is not list:
            return None
        thoughts = [thought for part in summary if (thought := self._thought.lift(part))]
        if len(thoughts) < len(summary):
            return None
        signature = ISSUED.lift(rest.get("encrypted_content"))
        if signature is not None:
            del rest["encrypted_content"]
        first = (
            replace(thoughts[0], signature=signature)
            if thoughts
            else c.ThinkingContent(signature=signature)
        )
        extensions = Extensions(self.origin, rest, ("summarised",) if thoughts else ())
        return AssistantMessage((first, *thoughts[1:]), place=place, extensions=extensions)

    def lower(self, message: Message, freeform_calls: set[str | None]) -> list[Json]:
        """The items of one message.

        `freeform_calls` is kept across a history: the output of such a call has its own type.
        """
        if type(message) is ToolResultMessage:
            return [self._lower_output(message, freeform_calls)]
        if type(message) is UnknownMessage:
            return [message.raw.value]
        if type(message) is not AssistantMessage or not message.content:
            return [self._lower_message(message)]
        items: list[Json] = []
        for spell, run in groupby(message.content, self._spelling_of):
            blocks = tuple(run)
            items += spell(
                message if len(blocks) == len(message.content) else replace(message, content=blocks)
            )
        freeform_calls.update(
            b.id for b in message.content if type(b) is c.ToolUseContent and b.freeform
        )
        return items

    def _spelling_of(self, block: c.Content) -> Callable[[AssistantMessage], list[Json]]:
        if type(block) is c.ThinkingContent:
            return self._lower_reasoning
        if type(block) in _OWN_ITEM or block.extensions.laid_out(self.origin, _GENERATED):
            return self._lower_whole_items
        return self._lower_parts

    def _lower_parts(self, message: AssistantMessage) -> list[Json]:
        return [self._lower_message(message)]

    def _lower_whole_items(self, message: AssistantMessage) -> list[Json]:
        return list(map(self._whole_items.lower, message.content))

    def _lower_message(self, message: Message) -> Json:
        role = "developer" if type(message) is SystemMessage else str(message.role)
        layout = message.extensions.layout if message.extensions.origin == self.origin else ()
        if "system" in layout or "untyped system" in layout:
            role = "system"
        return self._messages[role][f"untyped {role}" in layout].lower(message)

    def _lower_output(self, message: ToolResultMessage, freeform_calls: set[str | None]) -> Json:
        call_id, extensions = message.tool_call_id, message.extensions
        tag = "custom_tool_call_output" if call_id in freeform_calls else "function_call_output"
        freeform_calls.discard(call_id)
        if extensions.origin == self.origin and extensions.layout:
            tag = extensions.layout[0]
        head = {"type": tag} if call_id is None else {"type": tag, "call_id": call_id}
        wire: Json = with_extensions(head, self._outputs[tag].lower(message.result))
        if extensions.origin != self.origin and wire.get("output") == []:
            wire["output"] = ""
        return wire

    def _lower_reasoning(self, message: AssistantMessage) -> list[Json]:
        extensions = message.extensions
        summarised = extensions.laid_out(self.origin, "summarised")
        items: list[Json] = []
        for block in message.content:
            assert type(block) is c.ThinkingContent
            if not items or block.signature is not None:
                items.append({"type": "reasoning", "summary": []})
            if block.text or summarised:
                items[-1]["summary"].append(self._thought.lower(block))
            if block.signature is not None:
                items[-1]["encrypted_content"] = block.signature.value
        if extensions.origin == self.origin:
            items[0] = with_extensions(items[0], extensions.fields)
        return items
