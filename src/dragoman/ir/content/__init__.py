"""The blocks that a message or a tool's result is made of."""

from dragoman.ir.content.base import Annotations, Block, Role, TextContent, UnknownRole
from dragoman.ir.content.calls import CallRestriction, ToolReferenceContent, ToolUseContent
from dragoman.ir.content.media import (
    AudioContent,
    DocumentContent,
    ImageContent,
    Media,
    VideoContent,
)
from dragoman.ir.content.provider import (
    CompactionContent,
    FallbackContent,
    HostedToolContent,
    UnknownContent,
    readable,
)
from dragoman.ir.content.reasoning import RedactedThinkingContent, ThinkingContent
from dragoman.ir.content.resources import (
    EmbeddedResource,
    ResourceBody,
    ResourceContents,
    ResourceIcon,
    ResourceLinkContent,
)
from dragoman.ir.content.results import (
    Content,
    ContentBlock,
    Downgrade,
    ToolFailure,
    ToolResult,
    ToolResultContent,
    blocks_from,
    needs_of,
    text_of,
)

__all__ = [
    "Annotations",
    "AudioContent",
    "Block",
    "CallRestriction",
    "CompactionContent",
    "Content",
    "ContentBlock",
    "DocumentContent",
    "Downgrade",
    "EmbeddedResource",
    "FallbackContent",
    "HostedToolContent",
    "ImageContent",
    "Media",
    "RedactedThinkingContent",
    "ResourceBody",
    "ResourceContents",
    "ResourceIcon",
    "ResourceLinkContent",
    "Role",
    "TextContent",
    "ThinkingContent",
    "ToolFailure",
    "ToolReferenceContent",
    "ToolResult",
    "ToolResultContent",
    "ToolUseContent",
    "UnknownContent",
    "UnknownRole",
    "VideoContent",
    "blocks_from",
    "needs_of",
    "readable",
    "text_of",
]
