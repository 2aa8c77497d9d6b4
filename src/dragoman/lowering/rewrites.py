"""What a block becomes at a target that lacks one of its features.

The first rewrite that applies, and that the policy allows, is used.
"""

from __future__ import annotations

import re
from typing import Final

from msgspec import UNSET
from msgspec.structs import replace

from dragoman.ir import content as c
from dragoman.ir import features as f
from dragoman.ir import json
from dragoman.ir.content import Content, TextContent
from dragoman.ir.json import Json
from dragoman.lowering import rules as r
from dragoman.lowering.names import joined_name
from dragoman.lowering.target import Rewrite

Blocks = tuple[Content, ...]

_MEDIA_BY_TYPE: Final[dict[str, type[c.ImageContent | c.AudioContent | c.VideoContent]]] = {
    "image": c.ImageContent,
    "audio": c.AudioContent,
    "video": c.VideoContent,
}
_FILE: Final = r"(?a)data:[^,]{0,200};base64,|(?=.{0,999}[a-z])(?=.{0,999}[A-Z])[\w+/-]{2048}"
_TEXTUAL: Final = ("json", "/xml", "+xml", "yaml", "toml", "javascript", "/x-python", "/x-sh")


def media_of_type(mime_type: str | None) -> type[c.Media]:
    """The kind of block that holds media of this type."""
    return _MEDIA_BY_TYPE.get((mime_type or "").partition("/")[0], c.DocumentContent)


def holds_file(value: Json) -> bool:
    """Whether parsed JSON has Base64 in it, which as text would only cost tokens."""
    if type(value) is dict:
        return any(holds_file(value[key]) for key in value if "signature" not in key.lower())
    if type(value) is list:
        return any(map(holds_file, value))
    return type(value) is str and re.match(_FILE, value) is not None


def _drop(_: Content) -> Blocks:
    return ()


def _text_like(block: c.Block, text: str) -> Blocks:
    return (TextContent(text, annotations=block.annotations, meta=block.meta),)


def _to_text(block: c.Block) -> Blocks:
    return _text_like(block, block.as_text() or "")


def _without_last_modified(block: c.Block) -> Blocks:
    annotations = block.annotations and replace(block.annotations, last_modified=None)
    return _changed(block, annotations=annotations)


def _without_meta(block: c.Block) -> Blocks:
    if isinstance(block, c.EmbeddedResource):
        return _changed(block, meta=None, resource=replace(block.resource, meta=None))
    return _changed(block, meta=None)


def _changed(block: c.Block, **changes: object) -> Blocks:
    changed = replace(block, **changes)
    assert isinstance(changed, Content)
    return (changed,)


def _to_resource(block: c.Media) -> Blocks | None:
    if block.data is None:
        return None
    from hashlib import sha256

    uri = f"urn:sha256:{sha256(block.data.encode(errors='replace')).hexdigest()}"
    contents = c.ResourceContents(uri, blob=block.data, mime_type=block.mime_type)
    return (c.EmbeddedResource(contents, annotations=block.annotations, meta=block.meta),)


def _to_link(block: c.Media) -> Blocks | None:
    if block.url is None:
        return None
    return (c.ResourceLinkContent(block.url, block.tag or "", mime_type=block.mime_type),)


def _unwrap_resource(block: c.EmbeddedResource) -> Blocks | None:
    contents = block.resource
    label = f"[Resource {contents.uri}]"
    if contents.text is not None:
        return _text_like(block, f"{label}\n{contents.text}")
    media = media_of_type(contents.mime_type)(contents.blob, contents.mime_type)
    return (*_text_like(block, label), *_changed(media))


def _document_to_text(block: c.DocumentContent) -> Blocks:
    label = f"[Document {block.name}]\n" if block.name else ""
    return _text_like(block, f"{label}{block.text}")


def _decode_document(block: c.DocumentContent) -> Blocks | None:
    mime_type = (block.mime_type or "").partition(";")[0]
    if block.data is None or not (mime_type.startswith("text/") or mime_type.endswith(_TEXTUAL)):
        return None
    from binascii import a2b_base64

    try:
        text = a2b_base64(block.data).decode()
    except ValueError:
        return None
    return (replace(block, data=None, mime_type=None, text=text),)


def _audio_placeholder(block: c.AudioContent) -> Blocks:
    return _text_like(block, f"[Audio left out: {block.mime_type or 'unknown type'}]")


def _call_to_text(call: c.ToolUseContent) -> Blocks:
    return _text_like(call, f"[Call to {call.name}]\n{_input_text(call)}")


def _result_to_blocks(block: c.ToolResultContent) -> Blocks:
    outcome = "Failed result" if block.result.is_error else "Result"
    label = TextContent(f"[{outcome} of call {block.tool_use_id or 'without an id'}]")
    content = block.result.with_text_copy().content
    return (label, *[b for b in content if type(b) is not TextContent or b.text.strip()])


def _input_text(call: c.ToolUseContent) -> str:
    if type(call.input) is str:
        return call.input
    return "{}" if call.input is UNSET else json.encode_text(call.input)


def _arguments_to_text(call: c.ToolUseContent) -> Blocks:
    text = "{}" if call.input is UNSET else json.encode(call.input).decode()
    return (replace(call, input=text),)


def _arguments_to_object(call: c.ToolUseContent) -> Blocks | None:
    arguments = call.arguments()
    # An escape inside the text can spell half a surrogate pair; such text stays text.
    if arguments is None or ("\\u" in call.input and json.holds_half_surrogate(arguments)):
        return None
    return (replace(call, input=arguments),)


def _wrap_input(call: c.ToolUseContent) -> Blocks:
    return (replace(call, input={"input": call.input}, freeform=False),)


def _join_namespace(call: c.ToolUseContent) -> Blocks:
    return (replace(call, name=joined_name(call.namespace, call.name), namespace=None),)


_ANY_MEDIA: Final = f.UNCOMMON_IMAGE | f.IMAGE | f.AUDIO | f.VIDEO | f.DOCUMENT | f.MEDIA_URL

REWRITES: Final = (
    Rewrite(r.TOOL_BLOCK_TO_TEXT, c.ToolUseContent, f.TOOL_USE, _call_to_text),
    Rewrite(r.TOOL_BLOCK_TO_TEXT, c.ToolResultContent, f.TOOL_USE, _result_to_blocks),
    Rewrite(r.JOIN_NAMESPACE, c.ToolUseContent, f.TOOL_NAMESPACE, _join_namespace),
    Rewrite(
        r.ARGUMENTS_TO_TEXT,
        c.ToolUseContent,
        f.OBJECT_ARGUMENTS,
        _arguments_to_text,
        f.TEXT_ARGUMENTS,
    ),
    Rewrite(
        r.ARGUMENTS_TO_OBJECT,
        c.ToolUseContent,
        f.TEXT_ARGUMENTS,
        _arguments_to_object,
        f.OBJECT_ARGUMENTS,
    ),
    Rewrite(r.WRAP_INPUT, c.ToolUseContent, f.TEXT_ARGUMENTS | f.FREEFORM_CALL, _wrap_input),
    Rewrite(r.WITHHOLD_THINKING, c.ThinkingContent, f.THINKING | f.UNSIGNED_THINKING, _drop),
    Rewrite(r.WITHHOLD_THINKING, c.RedactedThinkingContent, f.THINKING, _drop),
    Rewrite(r.FALLBACK_TO_TEXT, c.FallbackContent, f.MODEL_FALLBACK, _to_text),
    Rewrite(r.TOOL_REFERENCE_TO_TEXT, c.ToolReferenceContent, f.TOOL_REFERENCE, _to_text),
    Rewrite(r.DOCUMENT_TO_TEXT, c.DocumentContent, f.TEXT_DOCUMENT, _document_to_text),
    Rewrite(r.AUDIO_TO_RESOURCE, c.AudioContent, f.AUDIO, _to_resource, f.EMBEDDED_RESOURCE),
    Rewrite(r.MEDIA_TO_RESOURCE, c.Media, _ANY_MEDIA, _to_resource, f.EMBEDDED_RESOURCE),
    Rewrite(r.DECODE_DOCUMENT, c.DocumentContent, f.DOCUMENT, _decode_document),
    Rewrite(r.MEDIA_TO_LINK, c.Media, f.MEDIA_URL, _to_link),
    Rewrite(r.DROP_ICONS, c.ResourceLinkContent, f.ICONS, lambda link: _changed(link, icons=None)),
    Rewrite(r.RESOURCE_LINK_TO_TEXT, c.ResourceLinkContent, f.RESOURCE_LINK, _to_text),
    Rewrite(r.DROP_META, c.Block, f.NESTED_META, _without_meta),
    Rewrite(r.RESOURCE_TO_CONTENT, c.EmbeddedResource, f.EMBEDDED_RESOURCE, _unwrap_resource),
    Rewrite(r.DROP_ANNOTATIONS, c.Block, f.ANNOTATIONS, lambda b: _changed(b, annotations=None)),
    Rewrite(r.DROP_LAST_MODIFIED, c.Block, f.LAST_MODIFIED, _without_last_modified),
    Rewrite(r.DROP_IMAGE, c.ImageContent, _ANY_MEDIA, _drop),
    Rewrite(r.AUDIO_TO_TEXT_PLACEHOLDER, c.AudioContent, _ANY_MEDIA, _audio_placeholder),
    Rewrite(r.DROP_AUDIO, c.AudioContent, _ANY_MEDIA, _drop),
    Rewrite(r.DROP_VIDEO, c.VideoContent, _ANY_MEDIA, _drop),
    Rewrite(r.DROP_DOCUMENT, c.DocumentContent, _ANY_MEDIA, _drop),
    Rewrite(r.DROP_RESOURCE, c.EmbeddedResource, f.EMBEDDED_RESOURCE, _drop),
    Rewrite(r.DROP_RESOURCE_LINK, c.ResourceLinkContent, f.RESOURCE_LINK, _drop),
)
