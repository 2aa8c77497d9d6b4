"""Media as a target wants it: standard Base64, a true type, and only the types that it reads."""

from __future__ import annotations

import re
from typing import Final

from msgspec.structs import replace

from dragoman.ir import features as f
from dragoman.ir.content import AudioContent, DocumentContent, ImageContent, Media
from dragoman.lowering import rules as r
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.target import HistoryRules

MEDIA: Final = f.IMAGE | f.AUDIO | f.VIDEO | f.DOCUMENT | f.TEXT_DOCUMENT

_BASE64: Final = r"[A-Za-z0-9+/_\s-]*+={0,2}\s*"
_MASKED: Final = "REDACTED"
"""What secret scanners leave in Base64 that they took for a key."""
_BASE64_OPENINGS: Final = {
    "iVBORw0KGg": "image/png",
    "/9j/": "image/jpeg",
    "R0lGOD": "image/gif",
    "JVBERi": "application/pdf",
}
_AUDIO_OPENINGS: Final = {"UklGR": "audio/wav", "T2dnU": "audio/ogg", "ZkxhQ": "audio/flac"}
_WEBP: Final = "RUJQ"
"""Characters 12 to 16 of a WebP file in Base64."""

# Not `mimetypes`, whose answers depend on the machine's own files.
_SUFFIXES: Final = {
    **{suffix: f"image/{suffix}" for suffix in ("png", "gif", "webp", "heic")},
    **{suffix: f"text/{suffix}" for suffix in ("csv", "html")},
    **dict.fromkeys(("txt", "md"), "text/plain"),
    "wav": "audio/wav",
}
_LIKELIEST: Final = {"image": "image/jpeg", "audio": "audio/mpeg", "video": "video/mp4"}


def sniffed_type(data: str) -> str | None:
    """The type that the first bytes of Base64 `data` show, if they are those of a common one."""
    if data.startswith("UklGR") and data[12:16] == _WEBP:
        return "image/webp"
    return next((kind for head, kind in _BASE64_OPENINGS.items() if data.startswith(head)), None)


def refused_features(block: Media, rules: HistoryRules) -> int:
    """The features that the target has, but not for this block's type or way of giving it."""
    refused = 0
    for limit in rules.media:
        if block.needs() & limit.feature:
            listed = limit.types is None or block.data is None or block.mime_type in limit.types
            reachable = limit.by_address if block.url else limit.by_file_id or not block.file
            if not (listed and reachable):
                refused |= limit.feature
    return refused


def tidied(block: Media, rules: HistoryRules, lowering: Lowering, path: str) -> Media | None:
    """The block with its bytes and its type put right, or None if it holds none."""
    has_data = block.data and not block.data.isspace()
    if not (has_data or block.url or block.file or block.as_text()):
        lowering.step(r.OMIT_EMPTY_CONTENT, path)
        return None
    data = block.data
    # A note in place of the bytes shows at once; reading all of them would cost too much.
    if data is not None and (not re.fullmatch(_BASE64, data[:256]) or _MASKED in data[:256]):
        lowering.step(r.OMIT_DAMAGED_MEDIA, path)
        return None
    if data is not None and ("-" in data or "_" in data or "\n" in data):
        lowering.step(r.RESPELL_BASE64, path)
        data = "".join(data.split()).replace("-", "+").replace("_", "/").rstrip("=")
        block = replace(block, data=data + "=" * (-len(data) % 4))
    mime_type = _true_type(block, rules)
    if mime_type != block.mime_type:
        lowering.step(r.SET_MEDIA_TYPE, path, mime_type or "")
        block = replace(block, mime_type=mime_type)
    is_file = block.as_text() is None
    if type(block) is DocumentContent and block.name and is_file and not rules.names_documents:
        lowering.step(r.DROP_DOCUMENT_NAME, path, block.name)
        return replace(block, name=None)
    return block


def _true_type(block: Media, rules: HistoryRules) -> str | None:
    if block.data is not None and type(block) is AudioContent:
        return block.mime_type or _AUDIO_OPENINGS.get(block.data[:5], _LIKELIEST["audio"])
    if block.data is not None:
        sniffed = sniffed_type(block.data)
        fits = (sniffed or "").startswith("image/") == (type(block) is ImageContent)
        return sniffed if sniffed and fits else block.mime_type
    if block.url is not None and block.mime_type is None and rules.types_addresses:
        guess = _SUFFIXES.get(block.url.partition("?")[0].rpartition(".")[2].lower())
        return guess or _LIKELIEST.get(block.tag or "", "application/pdf")
    return block.mime_type


def media_fault(block: Media, rules: HistoryRules) -> str | None:
    """Why an API would refuse the block's bytes or type, if it would."""
    has_data = block.data and not block.data.isspace()
    if not (has_data or block.url or block.file or block.as_text()):
        return f"the {block.tag} is empty"
    if block.data is None:
        return None
    if not re.fullmatch(_BASE64, block.data):
        return f"the {block.tag} is not Base64"
    true_type = _true_type(block, rules)
    if rules.checks_media_types and true_type != block.mime_type:
        return f"the {block.tag} is {true_type}, not {block.mime_type}"
    return None
