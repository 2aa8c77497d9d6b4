"""Showing media. Only what the conversation itself holds is shown; nothing is fetched."""

from __future__ import annotations

from typing import Final

from dragoman.ir.content import DocumentContent, EmbeddedResource, Media
from dragoman.lowering.lowering import Lowering
from dragoman.render.parts import Fold, Listing, Part, Picture, Remark
from dragoman.render.rules import NAME_MEDIA
from dragoman.render.text import gist, rounded

_PICTURES: Final = frozenset(f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif"))
_BASE64: Final = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="


def media_part(block: Media | EmbeddedResource, lowering: Lowering, path: str) -> Part:
    if isinstance(block, EmbeddedResource):
        held = block.resource
        data, mime_type, name = held.blob, held.mime_type, held.uri
    else:
        data, mime_type = block.data, block.mime_type
        name = (block.name if type(block) is DocumentContent else None) or block.url or ""
    kind = str(block.tag).capitalize()
    if (text := block.as_text()) is not None:
        return Fold("notice", kind, gist(name), [Listing(text, name.rpartition(".")[2])])
    if data and mime_type and mime_type in _PICTURES and (clean := _well_formed(data)):
        return Picture(mime_type, clean)
    lowering.step(NAME_MEDIA, path, kind.lower())
    size = data and f"{rounded(len(data) * 3 // 4)} bytes"
    return Remark(
        f"{kind}: {gist(', '.join(filter(None, (name, mime_type, size))), 500) or 'not shown'}"
    )


def _well_formed(data: str) -> str | None:
    """Base64 in the plain alphabet, on one line, and so safe in an attribute or a link."""
    plain = data.encode(errors="replace").translate(bytes.maketrans(b"-_", b"+/"), b"\r\n ")
    return None if plain.translate(None, _BASE64) else plain.decode()
