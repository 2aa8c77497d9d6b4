"""What a server offers, and the requests that use it: tools, prompts, resources, completion."""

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
    tools: tuple[ToolDefinition | Raw, ...]


class CallToolRequest(Retriable, frozen=True, tag="call_tool_request"):
    name: str
    arguments: JsonDict | None = None
    task: JsonDict | None = None


class Listed(Part, frozen=True, kw_only=True):
    """What every entry of a list may carry."""

    gates = {"title": TITLE, "icons": ICONS, "meta": NESTED_META}

    title: str | None = None
    description: str | None = None
    icons: tuple[ResourceIcon | Raw, ...] | None = None
    meta: JsonDict | None = None


class PromptArgument(Part, frozen=True, tag="prompt_argument"):
    gates = {"title": TITLE}

    name: str
    title: str | None = None
    description: str | None = None
    required: bool | None = None


class Prompt(Listed, frozen=True, tag="prompt"):
    name: str
    arguments: tuple[PromptArgument | Raw, ...] | None = None


class PromptList(Page, frozen=True, tag="prompt_list"):
    prompts: tuple[Prompt | Raw, ...]


class GetPromptRequest(Retriable, frozen=True, tag="get_prompt_request"):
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
    messages: tuple[PromptMessage | Raw, ...]
    description: str | None = None


class Resource(Listed, frozen=True, tag="listed_resource"):
    uri: str
    name: str
    mime_type: str | None = None
    size: int | None = None
    annotations: Annotations | None = None


class ResourceTemplate(Listed, frozen=True, tag="resource_template"):
    uri_template: str
    name: str
    mime_type: str | None = None
    annotations: Annotations | None = None


class ResourceList(Page, frozen=True, tag="resource_list"):
    resources: tuple[Resource | Raw, ...]


class ResourceTemplateList(Page, frozen=True, tag="resource_template_list"):
    templates: tuple[ResourceTemplate | Raw, ...]


class ResourceReference(Retriable, frozen=True, tag="resource_reference"):
    """The resource to read or to watch, or the one that changed."""

    uri: str


class ReadResourceResult(Cacheable, frozen=True, tag="read_resource_result"):
    contents: tuple[ResourceContents | Raw, ...]


class CompletionTarget(Part, frozen=True):
    """A prompt, by `name`, or a resource template, by `uri`."""

    gates = {"title": TITLE}

    kind: str
    name: str | None = None
    title: str | None = None
    uri: str | None = None


class CompleteRequest(Payload, frozen=True, tag="complete_request"):
    gates = {"context": COMPLETION_CONTEXT}

    target: CompletionTarget
    argument: str
    value: str
    context: JsonDict | None = None


class CompleteResult(Payload, frozen=True, tag="complete_result"):
    values: tuple[str, ...]
    total: int | None = None
    has_more: bool | None = None
