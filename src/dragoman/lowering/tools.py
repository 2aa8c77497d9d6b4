"""Tool declarations for another API: names, schemas, and what only their provider has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from msgspec.structs import replace

from dragoman.ir import features as f
from dragoman.ir.extensions import Raw
from dragoman.ir.json import JsonDict
from dragoman.ir.tool import STRICT_TOOL, HostedTool, Tool, ToolDefinition, ToolNamespace
from dragoman.lowering import api_rules as a
from dragoman.lowering import rules as r
from dragoman.lowering import schemas
from dragoman.lowering.api_rules import ApiRules
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.names import joined_name

_DETAILS: Final = ("output_schema", "title", "annotations", "icons", "task_support", "meta")
_NO_DETAILS: Final = dict.fromkeys(_DETAILS)


def lower_tools(
    tools: Iterable[Tool], lowering: Lowering, rules: ApiRules, path: str = ""
) -> list[Tool]:
    """The target's own tools stay as they are. `path` is for those that do not know their place."""
    origin = lowering.target.origin
    lowered: list[Tool] = []
    for tool in tools:
        if type(tool) is ToolDefinition:
            own = tool.extensions.origin == origin
            lowered.append(tool if own else _definition(tool, lowering, rules, path))
        elif type(tool) is ToolNamespace:
            lowered += _namespace(tool, lowering, rules, tool.place.pointer or path)
        elif isinstance(tool, HostedTool | Raw) and tool.origin == origin:
            lowered.append(tool)
        elif type(tool) is HostedTool:
            is_null = tool.extensions.fields == {tool.kind: None}
            rule = r.OMIT_EMPTY_FIELD if is_null else r.WITHHOLD_TOOL
            lowering.step(rule, tool.place.pointer or path, tool.kind)
        else:
            lowering.step(r.WITHHOLD_TOOL, path)
    return lowered


def _namespace(group: ToolNamespace, lowering: Lowering, rules: ApiRules, path: str) -> list[Tool]:
    lowering.withhold(group.extensions, path)
    if rules.tools & f.TOOL_NAMESPACE:
        if group.extensions.origin == lowering.target.origin:
            return [group]
        return [replace(group, tools=tuple(lower_tools(group.tools, lowering, rules, path)))]
    lowering.step(r.JOIN_NAMESPACE, path, group.name)
    members: list[Tool] = []
    for tool in group.tools:
        if type(tool) is ToolDefinition:
            name = joined_name(group.name, tool.name)
            spelling = lowering.tool_name(name, path)
            lowering.renames.tools[spelling] = tool.name
            lowering.renames.namespaces[spelling] = group.name
            description = "\n\n".join(filter(None, (group.description, tool.description))) or None
            members.append(replace(tool, name=name, description=description))
        else:
            members.append(tool)
    return lower_tools(members, lowering, rules, path)


def _definition(
    tool: ToolDefinition, lowering: Lowering, rules: ApiRules, outer: str
) -> ToolDefinition:
    path = tool.place.pointer or outer
    name = lowering.tool_name(tool.name, path)
    if needs := tool.needs():
        tool = _without(needs & ~rules.tools, tool, name, lowering, path)
    if tool.freeform:
        return replace(tool, name=name)
    schema, strict = _schema(tool.input_schema, lowering, rules, path), tool.strict
    if strict and not (rules.strict and schema and schemas.is_enforceable(schema, rules.strict)):
        lowering.step(a.RELAX_STRICT, path, tool.name)
        strict = None
    if strict is None and rules.strict_by_default:
        strict = False
    return replace(tool, name=name, input_schema=schema, strict=strict)


def _without(
    missing: int, tool: ToolDefinition, name: str, lowering: Lowering, path: str
) -> ToolDefinition:
    lowering.withhold(tool.extensions, path)
    if missing & ~(f.BOUND | f.FREEFORM_CALL | STRICT_TOOL):
        details = [detail for detail in _DETAILS if getattr(tool, detail) is not None]
        lowering.step(a.WITHHOLD_TOOL_DETAIL, path, ", ".join(details))
        tool = replace(tool, **_NO_DETAILS)
    if missing & f.FREEFORM_CALL:
        lowering.step(r.WRAP_INPUT, path, tool.name)
        lowering.renames.freeform.append(name)
        text = {"input": {"type": "string"}}
        schema = {"type": "object", "properties": text, "required": ["input"]}
        tool = replace(tool, input_schema=schema, freeform=False)
    return tool


def _schema(
    schema: JsonDict | None, lowering: Lowering, rules: ApiRules, path: str
) -> JsonDict | None:
    if schema is None and not rules.needs_schema:
        return None
    given = schema
    if not schema:
        schema = {"type": "object", "properties": {}}
    elif rules.plain_root and not schema.keys().isdisjoint(schemas.ALTERNATIVES):
        lowering.step(a.RESHAPE_SCHEMA, path, "alternatives at its root")
        schema = given = schemas.with_plain_root(schema)
    elif schema.get("type") != "object":
        if "type" in schema:
            lowering.step(a.RESHAPE_SCHEMA, path, "its root must be an object")
        schema = schema | {"type": "object"}
    if rules.arrays_need_items:
        schema = schemas.with_items(schema)
    if schema is not given:
        lowering.step(a.COMPLETE_SCHEMA, path)
    return schema
