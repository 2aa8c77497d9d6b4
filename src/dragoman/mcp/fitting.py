"""Makes a typed body fit a revision. A value that already fits is returned itself.

One walk removes each member whose feature is lacking. What can be kept in another shape has a
function here, which runs first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, Final, TypeVar
from zlib import crc32

from msgspec.structs import replace

from dragoman.ir import content as c
from dragoman.ir import features as f
from dragoman.ir import json, tool
from dragoman.ir import questions as q
from dragoman.ir.content import TextContent, ToolResult
from dragoman.ir.extensions import Extensions, Raw, Value
from dragoman.ir.features import ORIGIN_BOUND, Feature, FeatureSet
from dragoman.ir.lifecycle import Capabilities
from dragoman.ir.payload import Part
from dragoman.ir.primitives import GetPromptResult, PromptMessage
from dragoman.ir.rpc import ORIGIN
from dragoman.ir.tool import ToolAnnotations, ToolDefinition
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.policy import NoRuleForFeature
from dragoman.lowering.rules import DROP_META, WRAP_INPUT
from dragoman.mcp import forms, schemas
from dragoman.mcp import rules as r
from dragoman.mcp.blocks import LISTED, TABLES
from dragoman.wire.shape import Field

V = TypeVar("V", bound=Value)

_NOT_IN_RESULTS: Final = f.TOOL_USE
_NOT_IN_SAMPLING: Final = f.EMBEDDED_RESOURCE | f.RESOURCE_LINK
_FREE_TEXT: Final = {
    "type": "object",
    "properties": {"input": {"type": "string"}},
    "required": ["input"],
}

_CORE_GATES: Final[dict[type, Mapping[str, Feature]]] = {
    c.Annotations: {"last_modified": f.LAST_MODIFIED},
    c.ResourceContents: {"meta": f.NESTED_META},
    ToolDefinition: {
        "title": tool.TITLE,
        "output_schema": tool.OUTPUT_SCHEMA,
        "annotations": tool.TOOL_ANNOTATIONS,
        "icons": f.ICONS,
        "meta": f.NESTED_META,
    },
}


def fit(value: V, lowering: Lowering, path: str) -> V:
    """The value at `path`, as the target can express it. Raises `LowerError`."""
    fitted: V = _FITTERS.get(type(value), _fit_members)(value, lowering, path)
    return fitted


def require(features: int, what: str, lowering: Lowering, path: str) -> None:
    """Refuse `what` unless the target has the features."""
    if lacking := features & ~lowering.target.features & ~ORIGIN_BOUND:
        names = ", ".join(feature.name for feature in FeatureSet((lacking,)))
        raise NoRuleForFeature(f"{what} needs {names}", lowering.target.name, path)


def wrap_structured(result: ToolResult, lowering: Lowering, path: str) -> ToolResult:
    """The result of a tool whose output schema was wrapped."""
    lowering.step(r.WRAP_STRUCTURED_CONTENT, f"{path}/structuredContent")
    wrapper = {schemas.WRAPPER_KEY: result.structured_content}
    return replace(result.with_text_copy(), structured_content=wrapper)


def wraps_schemas(features: int) -> bool:
    return features & (tool.OUTPUT_SCHEMA | tool.ANY_OUTPUT_SCHEMA) == tool.OUTPUT_SCHEMA


@cache
def _members(kind: type, features: int) -> list[tuple[str, str, Feature | None]]:
    """The attributes that are lacking or hold values: name, wire key, and the lacking feature."""
    field_features = kind.field_features if issubclass(kind, Part) else _CORE_GATES.get(kind, {})
    members = []
    for key, field in TABLES.get(kind, {}).items():
        if isinstance(field, Field):
            gate = field_features.get(field.name)
            lacking = gate if gate is not None and not gate & features else None
            if lacking is not None or not isinstance(field.kind, type | tuple):
                members.append((field.name, key, lacking))
    return members


def _fit_members(value: V, lowering: Lowering, path: str, *, skip: str = "") -> V:
    if isinstance(value, Part) and value.base_features:
        require(value.base_features, f"this {type(value).__name__}", lowering, path)
    if value.extensions.fields:
        lowering.withhold(value.extensions, path)
    for name, key, lacking in _members(type(value), lowering.target.features):
        member = getattr(value, name)
        if member is None or name == skip:
            continue
        if lacking is None:
            fitted = _fit_within(member, lowering, f"{path}/{key}")
        else:
            if lacking not in r.DROPS:
                require(lacking, f"`{key}`", lowering, f"{path}/{key}")
            lowering.step(r.DROPS[lacking], f"{path}/{key}")
            fitted = None
        if fitted is not member:
            value = replace(value, **{name: fitted})
    return value


def _fit_within(member: Any, lowering: Lowering, path: str) -> Any:
    if isinstance(member, Value):
        return fit(member, lowering, path)
    if isinstance(member, tuple):
        items = [_fit_within(item, lowering, f"{path}/{at}") for at, item in enumerate(member)]
        return member if _same(items, member) else tuple(items)
    if isinstance(member, dict) and any(isinstance(each, Value) for each in member.values()):
        return {key: fit(each, lowering, json.pointer(path, key)) for key, each in member.items()}
    return member


def _same(fitted: list[Any], original: tuple[Any, ...]) -> bool:
    return list(map(id, fitted)) == list(map(id, original))


def _without_extension(value: V, key: str) -> V:
    rest = {name: member for name, member in value.extensions.fields.items() if name != key}
    return replace(value, extensions=replace(value.extensions, fields=rest))


def _fit_tool_result(result: ToolResult, lowering: Lowering, path: str) -> ToolResult:
    features = lowering.target.features
    offered = features & ~_NOT_IN_RESULTS
    if not result.needs() & ~offered:
        return result
    if result.own_needs() & f.ANY_STRUCTURED_CONTENT and wraps_schemas(features):
        result = wrap_structured(result, lowering, path)
    return lowering.result(result, offered, path, f"{path}/content")


def _fit_tool(definition: ToolDefinition, lowering: Lowering, path: str) -> ToolDefinition:
    features = lowering.target.features
    definition = _with_fitting_schemas(definition, lowering, path)
    if definition.strict:
        lowering.step(r.DROPS[tool.STRICT_TOOL], path)
    own = definition.extensions.origin == ORIGIN and "execution" in definition.extensions
    if (own or definition.task_support is not None) and not features & tool.TASK_SUPPORT:
        lowering.step(r.DROP_TASK_SUPPORT, f"{path}/execution")
        definition = _without_extension(replace(definition, task_support=None), "execution")
    hints = definition.annotations or ToolAnnotations()
    movable = definition.title is not None and hints.title in (None, definition.title)
    if movable and features & (tool.TITLE | tool.TOOL_ANNOTATIONS) == tool.TOOL_ANNOTATIONS:
        lowering.step(r.TITLE_TO_ANNOTATIONS, f"{path}/title")
        hints = replace(hints, title=definition.title)
        definition = replace(definition, title=None, annotations=hints)
    return _fit_members(definition, lowering, path)


def _with_fitting_schemas(
    definition: ToolDefinition, lowering: Lowering, path: str
) -> ToolDefinition:
    features = lowering.target.features
    given, output = definition.input_schema, definition.output_schema
    if definition.freeform:
        lowering.step(WRAP_INPUT, path)
        return replace(definition, input_schema=_FREE_TEXT, freeform=False)
    if given is None or "type" not in given:
        given = {"type": "object", **(given or {})}
    if not features & tool.ANY_OUTPUT_SCHEMA:
        given = schemas.without_boolean_properties(given)
    if given is not definition.input_schema:
        lowering.step(r.SPELL_OUT_SCHEMA, f"{path}/inputSchema")
    if output is not None and wraps_schemas(features):
        is_object = output.get("type") == "object"
        output = (schemas.without_boolean_properties if is_object else schemas.wrapped)(output)
        if output is not definition.output_schema:
            rule = r.SPELL_OUT_SCHEMA if is_object else r.WRAP_OUTPUT_SCHEMA
            lowering.step(rule, f"{path}/outputSchema")
    if given is definition.input_schema and output is definition.output_schema:
        return definition
    return replace(definition, input_schema=given, output_schema=output)


def _fit_prompt(prompt: GetPromptResult, lowering: Lowering, path: str) -> GetPromptResult:
    offered = lowering.target.features & ~_NOT_IN_RESULTS
    messages: list[PromptMessage | Raw] = []
    for index, message in enumerate(prompt.messages):
        if isinstance(message, Raw):
            messages.append(message)
        else:
            blocks = lowering.block(message.content, offered, f"{path}/messages/{index}/content")
            messages += [replace(message, content=block) for block in blocks]
    return replace(prompt, messages=tuple(messages))


def _fit_capabilities(capabilities: Capabilities, lowering: Lowering, path: str) -> Capabilities:
    offers = dict(capabilities.offers)
    for name, setting, feature in capabilities.features_by_setting():
        if feature & lowering.target.features or name not in offers:
            continue
        # Emptied, `elicitation` would promise forms.
        if setting is None or (setting == "url" and not capabilities.has(name, "form")):
            lowering.step(r.DROP_CAPABILITY, f"{path}/{name}")
            del offers[name]
        else:
            rule = r.OMIT_FORM_MARKER if setting == "form" else r.DROP_CAPABILITY
            lowering.step(rule, f"{path}/{name}/{setting}")
            offers[name] = {key: each for key, each in offers[name].items() if key != setting}
    return Capabilities(offers)


def _fit_sampling(request: q.SamplingRequest, lowering: Lowering, path: str) -> q.SamplingRequest:
    request = _fit_members(request, lowering, path, skip="messages")
    messages: list[q.SamplingMessage | Raw] = []
    for index, message in enumerate(request.messages):
        if isinstance(message, Raw):
            messages.append(message)
        else:
            messages += _split(message, lowering, f"{path}/messages/{index}")
    return replace(request, messages=tuple(messages))


def _split(
    message: q.SamplingMessage, lowering: Lowering, path: str
) -> Iterator[q.SamplingMessage]:
    message = _fit_message(message, lowering, path)
    if "_meta" in message.extensions and not lowering.target.features & q.SAMPLING_META:
        lowering.step(DROP_META, f"{path}/_meta")
        message = _without_extension(message, "_meta")
    if len(message.content) == 1 or lowering.target.features & q.SAMPLING_ARRAYS:
        yield message
    else:
        lowering.step(r.SPLIT_SAMPLING_MESSAGE, f"{path}/content")
        yield from (replace(message, content=(block,)) for block in message.content)


def _fit_message(message: q.SamplingMessage, lowering: Lowering, path: str) -> q.SamplingMessage:
    features, place = lowering.target.features, f"{path}/content"
    lowering.withhold(message.extensions, path)
    require(message.needs() & f.TOOL_USE, "a tool call or result in sampling", lowering, place)
    listed = message.extensions.laid_out(ORIGIN, LISTED)
    indexed = listed or len(message.content) != 1
    blocks = lowering.blocks(message.content, features & ~_NOT_IN_SAMPLING, place, indexed=indexed)
    if listed and not features & q.SAMPLING_ARRAYS:
        lowering.step(r.UNWRAP_SINGLE_BLOCK, place)
        message = replace(message, extensions=Extensions(ORIGIN, message.extensions.fields))
    return replace(message, content=blocks)


def _fit_sampled(result: q.SamplingResult, lowering: Lowering, path: str) -> q.SamplingResult:
    message = _fit_message(result.message, lowering, path)
    blocks = message.content
    if len(blocks) != 1 and not lowering.target.features & q.SAMPLING_ARRAYS:
        if any(type(block) is not TextContent for block in blocks):
            require(q.SAMPLING_ARRAYS, "a reply of mixed blocks", lowering, f"{path}/content")
        lowering.step(r.JOIN_SAMPLED_TEXT, f"{path}/content")
        message = replace(message, content=(TextContent(c.text_of(blocks)),))
    return replace(result, message=message)


def _fit_elicitation(request: q.ElicitRequest, lowering: Lowering, path: str) -> q.ElicitRequest:
    features = lowering.target.features
    require(q.ELICITATION, "a question to the user", lowering, path)
    if request.mode not in (None, "form"):
        require(q.ELICITATION_MODES, "a web page to visit", lowering, path)
        if request.elicitation_id is None and features & q.ELICITATION_ID:
            lowering.step(r.MINT_ELICITATION_ID, path)
            request = replace(request, elicitation_id=f"{crc32(json.encode(request.url)):08x}")
    elif request.needs() & q.RICH_FORMS & ~features:
        schema = forms.plain_schema(request, lowering, f"{path}/requestedSchema")
        request = replace(request, schema=schema)
    return _fit_members(request, lowering, path)


def _fit_elicited(result: q.ElicitResult, lowering: Lowering, path: str) -> q.ElicitResult:
    result = _fit_members(result, lowering, path)
    if result.content and result.needs() & q.RICH_FORMS & ~lowering.target.features:
        content = forms.plain_answer(result.content, lowering, f"{path}/content")
        return replace(result, content=content)
    return result


_FITTERS: Final[dict[type, Callable[[Any, Lowering, str], Any]]] = {
    ToolResult: _fit_tool_result,
    ToolDefinition: _fit_tool,
    GetPromptResult: _fit_prompt,
    Capabilities: _fit_capabilities,
    q.SamplingRequest: _fit_sampling,
    q.SamplingResult: _fit_sampled,
    q.ElicitRequest: _fit_elicitation,
    q.ElicitResult: _fit_elicited,
}
