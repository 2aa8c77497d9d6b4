"""Tool declarations in the Responses API."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dragoman.ir.extensions import Raw
from dragoman.ir.json import Json
from dragoman.ir.place import NOWHERE, Place
from dragoman.ir.tool import HostedTool, Tool, ToolDefinition, ToolNamespace
from dragoman.wire.shape import Field, Shape, Table, required
from dragoman.wire.spellings import Via


class Tools:
    """Declarations as `origin` stores them."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        named: Table = {"name": required("name", str), "description": Field("description", str)}
        function: Table = {
            "type": "function",
            **named,
            "parameters": Field("input_schema", dict),
            "output_schema": Field("output_schema", dict),
            "strict": Field("strict", bool),
        }
        members = required("tools", Via(self.lift_all, self.lower_all))
        self._function = Shape(ToolDefinition, origin, function, marked=True)
        self._custom = Shape(
            ToolDefinition,
            origin,
            {"type": "custom", **named},
            fixed={"freeform": True},
            marked=True,
        )
        self._namespace = Shape(
            ToolNamespace, origin, {"type": "namespace", **named, "tools": members}, marked=True
        )
        self._hosted: Shape[Any] = Shape(
            HostedTool, origin, {"type": required("kind", str)}, fixed={"origin": origin}
        )
        self._by_tag: dict[str, Shape[Any]] = {
            "function": self._function,
            "custom": self._custom,
            "namespace": self._namespace,
        }

    def lift(self, wire: Json, place: Place = NOWHERE) -> Tool:
        tag = wire.get("type") if type(wire) is dict else None
        shape = self._by_tag.get(tag, self._hosted) if type(tag) is str else self._hosted
        tool: Tool | None = shape.lift(wire, place)
        return Raw(self.origin, wire) if tool is None else tool

    def lift_all(self, wire: Json) -> tuple[Tool, ...] | None:
        return tuple(map(self.lift, wire)) if type(wire) is list else None

    def lower(self, tool: Tool) -> Json:
        if type(tool) is ToolDefinition:
            return (self._custom if tool.freeform else self._function).lower(tool)
        if type(tool) is ToolNamespace:
            return self._namespace.lower(tool)
        return tool.value if isinstance(tool, Raw) else self._hosted.lower(tool)

    def lower_all(self, tools: Iterable[Tool]) -> list[Json]:
        return list(map(self.lower, tools))
