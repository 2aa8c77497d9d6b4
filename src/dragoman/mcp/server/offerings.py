"""Tools, prompts and resources: how each is listed, and what becomes of its function's value."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Final, Union, cast, get_args, get_origin
from urllib.parse import unquote

from msgspec.structs import replace

from dragoman.errors import UsageError
from dragoman.ir import json
from dragoman.ir import offerings as o
from dragoman.ir.content import Block, Content, ResourceContents, TextContent, ToolResult
from dragoman.ir.conversation import AssistantMessage, UserMessage
from dragoman.ir.json import JsonDict
from dragoman.ir.rpc import IrErrorCode
from dragoman.ir.tool import ToolAnnotations, ToolDefinition
from dragoman.mcp.bridge.call import Call
from dragoman.mcp.bridge.messages import member
from dragoman.mcp.errors import McpError, ToolError
from dragoman.mcp.observer import LOGGER
from dragoman.mcp.server import typed
from dragoman.mcp.server.handler import Handler

_VARIABLE: Final = r"\{(\+?)(\w+)\}"
_SCHEME: Final = r"[A-Za-z][A-Za-z0-9+.-]*:|\{"
_LONGEST_URI: Final = 2048
_ESCAPING: Final = r"\0|^[/\\]|^[A-Za-z]:[/\\]|(?:^|[/\\])\.\.(?:$|[/\\])"


class Tool:
    def __init__(self, handler: Handler, definition: ToolDefinition) -> None:
        if member(definition.input_schema, "type") != "object":
            raise UsageError(f'the input schema of {definition.name} needs "type": "object"')
        if not isinstance(definition.annotations, ToolAnnotations | None):
            raise UsageError(f"the annotations of {definition.name} must be a ToolAnnotations")
        self._handler = handler
        kinds = list(_alternatives(handler.returns))
        is_text = all(kind in (str, NoneType) for kind in kinds)
        self._is_typed = not is_text and not any(map(_is_content, kinds))
        output = typed.schema_of(handler.returns) if self._is_typed else None
        self.listed = replace(definition, output_schema=definition.output_schema or output)

    async def call(self, arguments: JsonDict | None, call: Call) -> ToolResult:
        """Only a `ToolError`'s words reach the client, since others may hold a secret."""
        try:
            values = self._handler.bind(arguments, call)
        except ValueError as error:
            return _failed(f"invalid arguments: {error}")
        try:
            return self._result(await self._handler.run(values))
        except ToolError as error:
            return _failed(str(error))
        except McpError:
            raise
        except (Exception, SystemExit) as error:
            LOGGER.exception("the tool %s failed", self.listed.name)
            return _failed(f"the tool failed with {type(error).__name__}")

    def _result(self, value: object) -> ToolResult:
        if isinstance(value, ToolResult):
            return value.with_text_copy()
        if self.listed.output_schema is None and (blocks := _blocks(value)) is not None:
            return ToolResult(blocks)
        data = typed.to_json(value)
        if self._is_typed:
            typed.check(data, self._handler.returns)
        return ToolResult((TextContent(json.encode_text(data)),), structured_content=data)


def _failed(text: str) -> ToolResult:
    return ToolResult((TextContent(text),), is_error=True)


def _alternatives(kind: Any) -> Iterator[Any]:
    if get_origin(kind) is Annotated:
        yield from _alternatives(get_args(kind)[0])
    elif get_origin(kind) in (Union, UnionType):
        for each in get_args(kind):
            yield from _alternatives(each)
    else:
        yield kind


def _is_content(kind: Any) -> bool:
    """Whether a function of this type may return blocks, so that no schema describes its value."""
    if get_origin(kind) is None:
        is_block = isinstance(kind, type) and issubclass(kind, Block | ToolResult)
        return is_block or kind in (Any, object, list, tuple)
    items = (each for item in get_args(kind) for each in _alternatives(item))
    return get_origin(kind) in (list, tuple, Sequence) and any(map(_is_content, items))


def _blocks(value: Any) -> tuple[Content, ...] | None:
    """Text and blocks, alone or in a list. A list of nothing but text is data."""
    if isinstance(value, str):
        return (TextContent(value),)
    if value is None:
        return ()
    items = value if isinstance(value, list | tuple) else [value]
    if items and not any(isinstance(item, Block) for item in items):
        return None
    return tuple(map(_block, items))


def _block(item: Any) -> Content:
    if not isinstance(item, Block):
        return TextContent(item if isinstance(item, str) else json.encode_text(typed.to_json(item)))
    return cast("Content", item)


async def _value_of(handler: Handler, arguments: JsonDict | None, call: Call) -> Any:
    try:
        values = handler.bind(arguments, call)
    except ValueError as error:
        raise McpError(f"invalid arguments: {error}", IrErrorCode.INVALID_PARAMS) from None
    return await handler.run(values)


class Prompt:
    def __init__(self, handler: Handler, listed: o.Prompt) -> None:
        needed = handler.schema.get("required", ())
        arguments = tuple(
            o.PromptArgument(name, description=each.get("description"), required=name in needed)
            for name, each in handler.schema["properties"].items()
        )
        self._handler, self.listed = handler, replace(listed, arguments=arguments)

    async def get(self, arguments: JsonDict | None, call: Call) -> o.GetPromptResult:
        value = await _value_of(self._handler, arguments, call)
        if isinstance(value, o.GetPromptResult):
            return value
        items = value if isinstance(value, list | tuple) else [value]
        messages = tuple(message for item in items for message in _messages(item))
        return o.GetPromptResult(messages, self.listed.description)


def _messages(item: Any) -> list[o.PromptMessage]:
    if isinstance(item, o.PromptMessage):
        return [item]
    if isinstance(item, UserMessage | AssistantMessage):
        return [o.PromptMessage(item.role.value, block) for block in item.content]
    if (blocks := _blocks(item)) is None:
        raise TypeError(f"a prompt holds text, blocks and messages, and no {type(item).__name__}")
    return [o.PromptMessage("user", block) for block in blocks]


class Resource:
    """One resource, or a template: `{name}` matches one segment, and `{+name}` several."""

    def __init__(self, handler: Handler, listed: o.Resource) -> None:
        self._handler, self.listed = handler, listed
        if not re.match(_SCHEME, listed.uri):
            raise UsageError(f"{listed.uri} is no URI; it needs a scheme, as in notes://today")
        literals, wide, names = (re.split(_VARIABLE, listed.uri)[at::3] for at in range(3))
        if any(set("{}") & set(literal) for literal in literals):
            raise UsageError(f"{listed.uri} may only have variables like {{name}} and {{+name}}")
        takes, needs = handler.schema["properties"], handler.schema.get("required", ())
        if not set(needs) <= set(names) <= set(takes):
            raise UsageError(f"the variables of {listed.uri} are not those of {handler.name}")
        groups = ["(.+)" if plus else "([^/?#]+)" for plus in wide]
        pairs = zip(map(re.escape, literals), [*groups, ""], strict=True)
        self._pattern, self._names = re.compile("".join(map("".join, pairs))), names

    @property
    def template(self) -> o.ResourceTemplate | None:
        listed = self.listed
        described = {name: getattr(listed, name) for name in ("title", "description", "mime_type")}
        return o.ResourceTemplate(listed.uri, listed.name, **described) if self._names else None

    def match(self, uri: str) -> JsonDict | None:
        """The variables' values. One that would lead out of a folder matches nothing."""
        found = self._pattern.fullmatch(uri) if len(uri) <= _LONGEST_URI else None
        values = [unquote(value) for value in found.groups()] if found else []
        if found is None or any(re.search(_ESCAPING, value) for value in values):
            return None
        return dict(zip(self._names, values, strict=True))

    async def read(self, uri: str, variables: JsonDict, call: Call) -> o.ReadResourceResult | None:
        """None if the function says that there is no such resource."""
        value = await _value_of(self._handler, variables, call)
        if value is None or isinstance(value, o.ReadResourceResult):
            return value
        items = value if isinstance(value, list | tuple) else [value]
        if items and all(isinstance(item, ResourceContents) for item in items):
            return o.ReadResourceResult(tuple(items))
        return o.ReadResourceResult((self._contents(uri, value),))

    def _contents(self, uri: str, value: object) -> ResourceContents:
        kind = self.listed.mime_type
        if isinstance(value, bytes):
            return ResourceContents(uri, blob=b64encode(value).decode(), mime_type=kind)
        if isinstance(value, str):
            return ResourceContents(uri, value, mime_type=kind or "text/plain")
        text = json.encode_text(typed.to_json(value))
        return ResourceContents(uri, text, mime_type=kind or "application/json")
