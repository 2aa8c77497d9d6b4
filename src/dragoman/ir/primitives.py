"""An MCP server's tools, prompts, resources and completions, and the requests for them."""

from __future__ import annotations

from dragoman.ir.content import (
    Annotations,
    Content,
    ResourceContents,
    ResourceIcon,
    Role,
    UnknownRole,
)
from dragoman.ir.extensions import Raw
from dragoman.ir.features import ICONS, NESTED_META, Feature
from dragoman.ir.json import JsonDict
from dragoman.ir.payload import Cacheable, Page, Part, Payload
from dragoman.ir.questions import Retriable
from dragoman.ir.tool import TITLE, ToolDefinition

COMPLETION_CONTEXT = Feature("completion-context", "Other arguments, as context for completion")


class ToolList(Page, frozen=True, tag="tool_list"):
    """One page of a server's tools."""

    tools: tuple[ToolDefinition | Raw, ...]


class CallToolRequest(Retriable, frozen=True, tag="call_tool_request"):
    """The params of `tools/call`. Its result is a `ToolResult`."""

    name: str
    arguments: JsonDict | None = None
    task: JsonDict | None = None


class Listed(Part, frozen=True, kw_only=True):
    """The optional members of every listed prompt, resource and resource template."""

    field_features = {"title": TITLE, "icons": ICONS, "meta": NESTED_META}

    title: str | None = None
    description: str | None = None
    icons: tuple[ResourceIcon | Raw, ...] | None = None
    meta: JsonDict | None = None


class PromptArgument(Part, frozen=True, tag="prompt_argument"):
    """A value that a prompt can be filled in with."""

    field_features = {"title": TITLE}

    name: str
    title: str | None = None
    description: str | None = None
    required: bool | None = None


class Prompt(Listed, frozen=True, tag="prompt"):
    """A template of messages that a server offers."""

    name: str
    arguments: tuple[PromptArgument | Raw, ...] | None = None


class PromptList(Page, frozen=True, tag="prompt_list"):
    """One page of a server's prompts."""

    prompts: tuple[Prompt | Raw, ...]


class GetPromptRequest(Retriable, frozen=True, tag="get_prompt_request"):
    """Asks for a prompt, filled in with `arguments`."""

    name: str
    arguments: JsonDict | None = None


class PromptMessage(Part, frozen=True, tag="prompt_message"):
    """One block, and who says it. `role` is a `Role`'s name, or any other as it came."""

    role: str
    content: Content

    @property
    def speaker(self) -> Role | UnknownRole:
        return Role.parse(self.role)


class GetPromptResult(Payload, frozen=True, tag="get_prompt_result"):
    """The messages of a filled-in prompt."""

    messages: tuple[PromptMessage | Raw, ...]
    description: str | None = None


class Resource(Listed, frozen=True, tag="listed_resource"):
    """Something that a server lets a client read, by its `uri`."""

    uri: str
    name: str
    mime_type: str | None = None
    size: int | None = None
    annotations: Annotations | None = None


class ResourceTemplate(Listed, frozen=True, tag="resource_template"):
    """A family of resources, whose addresses follow an RFC 6570 template."""

    uri_template: str
    name: str
    mime_type: str | None = None
    annotations: Annotations | None = None


class ResourceList(Page, frozen=True, tag="resource_list"):
    """One page of a server's resources."""

    resources: tuple[Resource | Raw, ...]


class ResourceTemplateList(Page, frozen=True, tag="resource_template_list"):
    """One page of a server's resource templates."""

    templates: tuple[ResourceTemplate | Raw, ...]


class ResourceReference(Retriable, frozen=True, tag="resource_reference"):
    """The resource to read or to watch, or the one that changed."""

    uri: str


class ReadResourceResult(Cacheable, frozen=True, tag="read_resource_result"):
    """The contents of a resource, in one or more parts."""

    contents: tuple[ResourceContents | Raw, ...]


class CompletionTarget(Part, frozen=True):
    """A prompt, by `name`, or a resource template, by `uri`."""

    field_features = {"title": TITLE}

    kind: str
    name: str | None = None
    title: str | None = None
    uri: str | None = None


class CompleteRequest(Payload, frozen=True, tag="complete_request"):
    """Asks how the `value` that was typed for an `argument` might go on."""

    field_features = {"context": COMPLETION_CONTEXT}

    target: CompletionTarget
    argument: str
    value: str
    context: JsonDict | None = None


class CompleteResult(Payload, frozen=True, tag="complete_result"):
    """The suggestions for a `CompleteRequest`."""

    values: tuple[str, ...]
    total: int | None = None
    has_more: bool | None = None
