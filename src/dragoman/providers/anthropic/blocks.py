"""Anthropic's content blocks."""

from __future__ import annotations

from typing import Any, Final

from dragoman.ir import content as c
from dragoman.ir.json import Json
from dragoman.wire.shape import ANY, Field, Shape, Table, required
from dragoman.wire.spellings import Blocks, Irregular, TextOrBlocks, issued_by

ISSUER: Final = "anthropic"

_ISSUED: Final = issued_by(ISSUER)
_SOURCES: Final[tuple[Table, ...]] = (
    {"type": "base64", "media_type": Field("mime_type", str), "data": required("data", str)},
    {"type": "url", "url": required("url", str)},
    {"type": "file", "file_id": required("file", _ISSUED)},
)
_TEXT_SOURCE: Final[Table] = {
    "type": "text",
    "media_type": "text/plain",
    "data": required("text", str),
}
_HOSTED_CALLS: Final = ("server_tool_use", "mcp_tool_use")
_HOSTED_RESULTS: Final = (
    "web_search_tool_result",
    "web_fetch_tool_result",
    "code_execution_tool_result",
    "bash_code_execution_tool_result",
    "text_editor_code_execution_tool_result",
    "tool_search_tool_result",
    "advisor_tool_result",
    "mcp_tool_result",
)


def blocks_for(origin: str) -> Blocks:
    """The blocks as `origin` stores them: the API itself, or a tool that keeps its messages."""

    def shape(kind: type[Any], table: Table, /, **fixed: object) -> Shape[Any]:
        return Shape(kind, origin, table, fixed=fixed)

    def hosted(tag: str, table: Table) -> Shape[Any]:
        return shape(c.HostedToolContent, {"type": tag, **table}, origin=origin, kind=tag)

    call: Table = {"name": required("name", str), "input": Field("input", ANY)}
    outcome: Table = {"tool_use_id": Field("call_id", str), "content": Field("output", ANY)}
    blocks = Blocks(origin)
    blocks.add(
        [
            shape(c.TextContent, {"type": "text", "text": required("text", str)}),
            shape(c.ToolUseContent, {"type": "tool_use", "id": Field("id", str), **call}),
            _tool_result(blocks),
            shape(
                c.ThinkingContent,
                {
                    "type": "thinking",
                    "thinking": required("text", str),
                    "signature": Field("signature", _ISSUED),
                },
            ),
            shape(
                c.RedactedThinkingContent,
                {"type": "redacted_thinking", "data": Field("data", _ISSUED)},
            ),
            *[shape(c.ImageContent, {"type": "image", "source": source}) for source in _SOURCES],
            *[
                shape(
                    c.DocumentContent,
                    {"type": "document", "source": source, "title": Field("name", str)},
                )
                for source in (*_SOURCES, _TEXT_SOURCE)
            ],
            shape(
                c.ToolReferenceContent,
                {"type": "tool_reference", "tool_name": required("name", str)},
            ),
            shape(
                c.FallbackContent,
                {
                    "type": "fallback",
                    "from": {"model": Field("from_model", str)},
                    "to": {"model": Field("to_model", str)},
                },
            ),
            shape(
                c.CompactionContent,
                {"type": "compaction", "content": Field("text", str)},
                origin=origin,
            ),
            *[hosted(tag, {"id": Field("call_id", str), **call}) for tag in _HOSTED_CALLS],
            *[hosted(tag, outcome) for tag in _HOSTED_RESULTS],
        ]
    )
    return blocks


def _tool_result(blocks: Blocks) -> Irregular:
    result = Shape(
        c.ToolResult,
        blocks.origin,
        {
            "type": "tool_result",
            "content": Field("content", TextOrBlocks(blocks, usual=str)),
            "is_error": Field("is_error", bool),
        },
    )

    def lift(wire: Json) -> c.ToolResultContent | None:
        call_id = None
        if type(wire.get("tool_use_id")) is str:
            wire = wire.copy()
            call_id = wire.pop("tool_use_id")
        lifted = result.lift(wire)
        return None if lifted is None else c.ToolResultContent(call_id, lifted)

    def lower(block: c.ToolResultContent) -> Json:
        wire = result.lower(block.result)
        if block.tool_use_id is not None:
            wire["tool_use_id"] = block.tool_use_id
        return wire

    return Irregular(c.ToolResultContent, "tool_result", lift, lower)
