"""Content blocks, and `ToolResult`, which holds blocks and is held by one."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import ClassVar, Final, TypeAlias

from msgspec import UNSET
from msgspec.structs import replace

from dragoman.ir import features as f
from dragoman.ir.extensions import Frozen, Opaque, Raw, Value
from dragoman.ir.features import BOUND
from dragoman.ir.json import Json, JsonDict, JsonError, decode, encode_text, equal

_COMMON_IMAGE_TYPES: Final = frozenset({None, "image/jpeg", "image/png", "image/gif", "image/webp"})
_SEALED: Final = ("encrypted_", "thoughtSignature", "thought_signature")


class UnknownRole(str):
    """A role that this version does not know, kept as it was spelled."""

    __slots__ = ()


class Role(StrEnum):
    """Who speaks a message, or whom a block is meant for."""

    USER = "user"
    ASSISTANT = "assistant"
    TOOL_RESULT = "tool_result"
    SYSTEM = "system"

    @classmethod
    def parse(cls, name: str) -> Role | UnknownRole:
        try:
            return cls(name)
        except ValueError:
            return UnknownRole(name)


class Annotations(Value, frozen=True):
    """Advice on whom a block is for and how much it matters."""

    audience: tuple[str, ...] | None = None
    priority: int | float | None = None
    last_modified: str | None = None

    def needs(self) -> int:
        dated = 0 if self.last_modified is None else f.LAST_MODIFIED
        return f.ANNOTATIONS | dated | Value.needs(self)


class ResourceIcon(Value, frozen=True, tag="icon"):
    src: str
    mime_type: str | None = None
    sizes: tuple[str, ...] | None = None
    theme: str | None = None

    def needs(self) -> int:
        return f.ICONS | Value.needs(self)


class Block(Value, frozen=True, kw_only=True):
    """What every modelled block may carry."""

    tag: ClassVar[str | None]

    annotations: Annotations | None = None
    meta: JsonDict | None = None
    signature: Opaque | None = None

    def needs(self) -> int:
        mask = BOUND if self.extensions.fields or self.signature is not None else 0
        if self.annotations is not None:
            mask |= self.annotations.needs()
        return mask if self.meta is None else mask | f.NESTED_META

    def as_text(self) -> str | None:
        """The block as plain text, or None if it bears none."""
        return None


class TextContent(Block, frozen=True, tag="text"):
    tag = "text"

    text: str

    def is_plain(self) -> bool:
        if self.annotations is None and self.meta is None and self.signature is None:
            return not (self.extensions.fields or (self.text or " ").isspace())
        return False

    def as_text(self) -> str:
        return self.text


class Media(Block, frozen=True):
    """Media, held as exactly one of Base64 `data`, a `url`, or a `file` that a provider keeps."""

    data: str | None = None
    mime_type: str | None = None
    url: str | None = None
    file: Opaque | None = None

    def needs(self) -> int:
        mask = Block.needs(self) if self.file is None else Block.needs(self) | BOUND
        return mask if self.url is None else mask | f.MEDIA_URL


class ImageContent(Media, frozen=True, tag="image"):
    tag = "image"

    def needs(self) -> int:
        uncommon = 0 if self.mime_type in _COMMON_IMAGE_TYPES else f.UNCOMMON_IMAGE
        return f.IMAGE | uncommon | Media.needs(self)


class AudioContent(Media, frozen=True, tag="audio"):
    tag = "audio"

    def needs(self) -> int:
        return f.AUDIO | Media.needs(self)


class VideoContent(Media, frozen=True, tag="video"):
    tag = "video"

    def needs(self) -> int:
        return f.VIDEO | Media.needs(self)


class DocumentContent(Media, frozen=True, tag="document"):
    """A file for the model to read. Its body may also be plain `text`."""

    tag = "document"

    text: str | None = None
    name: str | None = None

    def needs(self) -> int:
        return (f.DOCUMENT if self.text is None else f.TEXT_DOCUMENT) | Media.needs(self)

    def as_text(self) -> str | None:
        return self.text


class ResourceLinkContent(Block, frozen=True, tag="resource_link"):
    tag = "resource_link"

    uri: str
    name: str
    title: str | None = None
    description: str | None = None
    mime_type: str | None = None
    size: int | None = None
    icons: tuple[ResourceIcon | Raw, ...] | None = None

    def needs(self) -> int:
        return f.RESOURCE_LINK | (0 if self.icons is None else f.ICONS) | Block.needs(self)

    def as_text(self) -> str:
        link = {
            "type": self.tag,
            "uri": self.uri,
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "mimeType": self.mime_type,
            "size": self.size,
        }
        return encode_text({key: value for key, value in link.items() if value is not None})


class ResourceBody(Frozen, frozen=True):
    """A resource's body: `text`, or a Base64 `blob`."""

    text: str | None = None
    blob: str | None = None


class ResourceContents(Value, frozen=True, tag="resource_contents"):
    uri: str
    text: str | None = None
    blob: str | None = None
    mime_type: str | None = None
    meta: JsonDict | None = None

    @property
    def body(self) -> ResourceBody:
        return ResourceBody(self.text, self.blob)

    def needs(self) -> int:
        return (0 if self.meta is None else f.NESTED_META) | Value.needs(self)


class EmbeddedResource(Block, frozen=True, tag="resource"):
    tag = "resource"

    resource: ResourceContents

    def needs(self) -> int:
        return f.EMBEDDED_RESOURCE | self.resource.needs() | Block.needs(self)

    def as_text(self) -> str | None:
        return self.resource.text


class ThinkingContent(Block, frozen=True, tag="thinking"):
    """Reasoning. `text` is what a person may read; `signature` is what its issuer wants back."""

    tag = "thinking"

    text: str = ""

    def needs(self) -> int:
        return (f.UNSIGNED_THINKING if self.signature is None else f.THINKING) | Block.needs(self)

    def as_text(self) -> str:
        return self.text


class RedactedThinkingContent(Block, frozen=True, tag="redacted_thinking"):
    """Reasoning that only its issuer can read."""

    tag = "redacted_thinking"

    data: Opaque | None = None

    def needs(self) -> int:
        return f.THINKING | BOUND | Block.needs(self)


class CallRestriction(StrEnum):
    """Why a call in a response is not one for the client to run."""

    INCOMPLETE = "incomplete"
    PROVIDER_RAN = "provider_ran"
    NEEDS_APPROVAL = "needs_approval"


class ToolUseContent(Block, frozen=True, tag="tool_use"):
    """A call. `input` is kept as it came: an object, JSON text, or free text if `freeform`.

    `restriction` sums up what a response's own fields say against running it. No API is sent it.
    """

    tag = "tool_use"

    id: str | None
    name: str
    input: Json = UNSET
    freeform: bool = False
    namespace: str | None = None
    restriction: CallRestriction | None = None

    def needs(self) -> int:
        if self.freeform:
            mask = _FREEFORM_CALL
        else:
            mask = _TEXT_CALL if type(self.input) is str else _OBJECT_CALL
        if self.namespace is not None:
            mask |= f.TOOL_NAMESPACE
        return mask | more if (more := Block.needs(self)) else mask

    def arguments(self) -> JsonDict | None:
        """The arguments as an object, or None if they do not spell one."""
        value = self.input
        if value is UNSET or (value == "" and not self.freeform):
            return {}
        if type(value) is str and not self.freeform:
            try:
                value = decode(value)
            except JsonError:
                return None
        return value if isinstance(value, dict) else None


_OBJECT_CALL: Final = f.TOOL_USE | f.OBJECT_ARGUMENTS
_TEXT_CALL: Final = f.TOOL_USE | f.TEXT_ARGUMENTS
_FREEFORM_CALL: Final = f.TOOL_USE | f.FREEFORM_CALL


class ToolFailure(Frozen, frozen=True):
    """Why a tool failed, for a program to read."""

    code: str
    message: str


class Downgrade(Frozen, frozen=True):
    """A change that made a value expressible: the feature given up, and a note on how."""

    feature: str
    note: str


class ToolResult(Value, frozen=True, tag="tool_output"):
    """What a tool returned. `is_error` is None where the source did not say."""

    content: tuple[Content, ...] = ()
    is_error: bool | None = None
    structured_content: Json = UNSET
    failure: ToolFailure | None = None

    def own_needs(self) -> int:
        """What the result needs apart from its blocks."""
        mask = BOUND if self.extensions.fields else 0
        if self.is_error:
            mask |= f.FAILURE_FLAG
        if self.failure is not None:
            mask |= f.FAILURE_DETAILS
        if self.structured_content is not UNSET:
            mask |= f.STRUCTURED_CONTENT
            if not isinstance(self.structured_content, dict):
                mask |= f.ANY_STRUCTURED_CONTENT
        return mask

    def needs(self) -> int:
        return self.own_needs() | needs_of(self.content)

    def as_text(self) -> str:
        return text_of(self.content)

    def with_text_copy(self) -> ToolResult:
        """The result with its structured content also in a text block, unless one holds it."""
        value = self.structured_content
        if value is UNSET or any(_spells(block, value) for block in self.content):
            return self
        return replace(self, content=(*self.content, TextContent(encode_text(value))))

    def text_fallback(self) -> tuple[ToolResult, Downgrade | None]:
        """The result for a reader that knows only blocks. Repeating it changes nothing."""
        if self.structured_content is UNSET:
            return self, None
        downgrade = Downgrade(f.STRUCTURED_CONTENT.name, "carried as JSON in a text block")
        return replace(self.with_text_copy(), structured_content=UNSET), downgrade


def _spells(block: Content, value: Json) -> bool:
    try:
        return type(block) is TextContent and equal(decode(block.text), value)
    except JsonError:
        return False


class ToolResultContent(Block, frozen=True, tag="tool_result"):
    """Ties a result to its call, where results are blocks and not messages."""

    tag = "tool_result"

    tool_use_id: str | None
    result: ToolResult
    tool_name: str | None = None

    def needs(self) -> int:
        return f.TOOL_USE | self.result.needs() | Block.needs(self)

    def as_text(self) -> str:
        return self.result.as_text()


class ToolReferenceContent(Block, frozen=True, tag="tool_reference"):
    """Makes a tool available whose definition was held back, or with `removed` takes one away."""

    tag = "tool_reference"

    name: str
    removed: bool = False

    def needs(self) -> int:
        return f.TOOL_REFERENCE | Block.needs(self)

    def as_text(self) -> str:
        return f"[Tool {'removed' if self.removed else 'loaded'}: {self.name}]"


class HostedToolContent(Block, frozen=True, tag="hosted_tool"):
    """A call, a result or both, of a tool that the provider ran. `kind` is its name for that."""

    tag = "hosted_tool"

    origin: str
    kind: str
    name: str | None = None
    call_id: str | None = None
    input: Json = UNSET
    output: Json = UNSET

    def needs(self) -> int:
        return BOUND

    def as_text(self) -> str:
        parts = [readable(part) for part in (self.input, self.output) if part not in (UNSET, None)]
        lines = [part if isinstance(part, str) else encode_text(part) for part in parts]
        return "\n".join([f"[{self.name or self.kind}]", *lines])


class CompactionContent(Block, frozen=True, tag="compaction"):
    """What a provider has in place of earlier history. Only a summary in `text` is readable."""

    tag = "compaction"

    origin: str
    text: str | None = None

    def needs(self) -> int:
        return BOUND

    def as_text(self) -> str | None:
        return self.text


class FallbackContent(Block, frozen=True, tag="fallback"):
    """Marks where one model took over from another in the middle of a reply."""

    tag = "fallback"

    from_model: str | None = None
    to_model: str | None = None

    def needs(self) -> int:
        return f.MODEL_FALLBACK | Block.needs(self)

    def as_text(self) -> str:
        return f"[Model fallback: {self.from_model or 'unknown'} -> {self.to_model or 'unknown'}]"


class UnknownContent(Value, frozen=True, tag="unknown"):
    """A block of a type that this version does not know, kept whole."""

    tag: ClassVar[None] = None

    origin: str
    unknown_tag: str
    value: JsonDict

    def needs(self) -> int:
        return BOUND

    def as_text(self) -> str:
        return encode_text(self.value)


Content: TypeAlias = (
    TextContent
    | ImageContent
    | AudioContent
    | VideoContent
    | DocumentContent
    | ResourceLinkContent
    | EmbeddedResource
    | ThinkingContent
    | RedactedThinkingContent
    | ToolUseContent
    | ToolResultContent
    | ToolReferenceContent
    | HostedToolContent
    | CompactionContent
    | FallbackContent
    | UnknownContent
    | Raw
)
ContentBlock: TypeAlias = Content


def readable(value: Json) -> Json:
    """Parsed JSON without the members that only a provider can read, and without Base64 files."""
    if type(value) is list:
        return list(map(readable, value))
    if type(value) is not dict:
        return value
    unread = (*_SEALED, "data") if value.get("type") == "base64" else _SEALED
    return {key: readable(member) for key, member in value.items() if not key.startswith(unread)}


def needs_of(values: Iterable[Value]) -> int:
    mask = 0
    for value in values:
        mask |= value.needs()
    return mask


def text_of(blocks: tuple[Content, ...]) -> str:
    """The text that the blocks bear, a line apart."""
    return "\n".join([text for block in blocks if (text := block.as_text())])
