"""MCP's resources as blocks: a link to one, or its contents."""

from __future__ import annotations

from dragoman.ir import features as f
from dragoman.ir.content.base import Block
from dragoman.ir.extensions import Frozen, Raw, Value
from dragoman.ir.json import JsonDict, encode_text


class ResourceIcon(Value, frozen=True, tag="icon"):
    """A picture that a client may show for a tool, a prompt or a resource."""

    src: str
    mime_type: str | None = None
    sizes: tuple[str, ...] | None = None
    theme: str | None = None

    def needs(self) -> int:
        return f.ICONS | Value.needs(self)


class ResourceLinkContent(Block, frozen=True, tag="resource_link"):
    """The address of a resource, which the client may read."""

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
    """What a resource holds: `text`, or a Base64 `blob`."""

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
    """A resource's contents, given in the message itself."""

    tag = "resource"

    resource: ResourceContents

    def needs(self) -> int:
        return f.EMBEDDED_RESOURCE | self.resource.needs() | Block.needs(self)

    def as_text(self) -> str | None:
        return self.resource.text
