"""What a server offers, and its answer to each request."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Final, TypeAlias, TypeVar

from dragoman.ir import primitives as o
from dragoman.ir.extensions import Value
from dragoman.ir.payload import Empty, IrParams, PageRequest
from dragoman.ir.rpc import Body, IrErrorCode
from dragoman.mcp.bridge.call import Call
from dragoman.mcp.bridge.messages import not_found
from dragoman.mcp.errors import RESOURCE_NOT_FOUND, McpError
from dragoman.mcp.server.prompts import Prompt
from dragoman.mcp.server.resources import Resource
from dragoman.mcp.server.tools import Tool

T = TypeVar("T")

Completer: TypeAlias = Callable[[o.CompleteRequest], Awaitable[Iterable[str]]]

_MAX_COMPLETIONS: Final = 100


class Registry:
    def __init__(self) -> None:
        self.tools: dict[str, Tool] = {}
        self.prompts: dict[str, Prompt] = {}
        self.resources: dict[str, Resource] = {}
        self.completer: Completer | None = None

    async def answer(self, method: str, params: Body, call: Call | None) -> Value:
        """Raises `McpError`. Only the bridge's own requests have no `call`."""
        serve = _SERVICES.get(method)
        if serve is None:
            raise McpError.of(not_found(method))
        if isinstance(params, IrParams):
            raise McpError(f"the params of {method} are malformed", IrErrorCode.INVALID_PARAMS)
        if isinstance(params, PageRequest) and params.cursor is not None:
            raise McpError("this cursor is unknown", IrErrorCode.INVALID_PARAMS)
        result = serve(self, params, call)
        return result if isinstance(result, Value) else await result

    def _call_tool(self, request: o.CallToolRequest, call: Call) -> Awaitable[Value]:
        if "arguments" in request.extensions and request.extensions.get("arguments") is not None:
            raise McpError("the arguments must be an object", IrErrorCode.INVALID_PARAMS)
        return _named(self.tools, request.name, "tool").call(request.arguments, call)

    def _get_prompt(self, request: o.GetPromptRequest, call: Call) -> Awaitable[Value]:
        return _named(self.prompts, request.name, "prompt").get(request.arguments, call)

    async def _read(self, request: o.ResourceReference, call: Call) -> Value:
        uri = request.uri
        for resource in filter(None, (self.resources.get(uri), *self.resources.values())):
            if (variables := resource.match(uri)) is not None:
                if (result := await resource.read(uri, variables, call)) is not None:
                    return result
                break
        raise McpError("Resource not found", RESOURCE_NOT_FOUND, {"uri": uri})

    async def _complete(self, request: o.CompleteRequest, _: Call) -> Value:
        values = tuple(await self.completer(request)) if self.completer else ()
        has_more = len(values) > _MAX_COMPLETIONS
        return o.CompleteResult(values[:_MAX_COMPLETIONS], len(values), has_more)

    def _list_tools(self, *_: object) -> Value:
        return o.ToolList(tuple(tool.listed for tool in self.tools.values()))

    def _list_prompts(self, *_: object) -> Value:
        return o.PromptList(tuple(prompt.listed for prompt in self.prompts.values()))

    def _list_resources(self, *_: object) -> Value:
        return o.ResourceList(tuple(r.listed for r in self.resources.values() if not r.template))

    def _list_templates(self, *_: object) -> Value:
        templates = (resource.template for resource in self.resources.values())
        return o.ResourceTemplateList(tuple(filter(None, templates)))

    def _agree(self, *_: object) -> Value:
        """For what the bridge keeps track of."""
        return Empty()


def _named(offered: dict[str, T], name: str, kind: str) -> T:
    if name not in offered:
        raise McpError(f"Unknown {kind}: {name}", IrErrorCode.INVALID_PARAMS)
    return offered[name]


_SERVICES: Final[dict[str, Callable[[Registry, Any, Any], Value | Awaitable[Value]]]] = {
    "tools/list": Registry._list_tools,
    "tools/call": Registry._call_tool,
    "prompts/list": Registry._list_prompts,
    "prompts/get": Registry._get_prompt,
    "resources/list": Registry._list_resources,
    "resources/templates/list": Registry._list_templates,
    "resources/read": Registry._read,
    "completion/complete": Registry._complete,
    "resources/subscribe": Registry._agree,
    "resources/unsubscribe": Registry._agree,
    "logging/setLevel": Registry._agree,
    "ping": Registry._agree,
}
