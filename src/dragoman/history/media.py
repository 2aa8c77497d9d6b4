"""Media as an API wants it: whole, of the type that it claims, and within the limits on size."""

from __future__ import annotations

import re
from typing import Final

import pybase64
from msgspec.structs import replace

from dragoman.history import faults, images
from dragoman.history.overview import Overview
from dragoman.ir import features as f
from dragoman.ir.content import (
    AudioContent,
    Content,
    DocumentContent,
    ImageContent,
    Media,
    TextContent,
)
from dragoman.lowering import rules as r
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.target import HistoryRules, ImageLimits

MEDIA: Final = f.IMAGE | f.AUDIO | f.VIDEO | f.DOCUMENT | f.TEXT_DOCUMENT

PLACEHOLDER_BYTES: Final = 18
"""No real image or PDF is this short. Programs put such stand-ins into their test requests."""

_PDF: Final = "application/pdf"
_PDF_HEADER_WITHIN: Final = 1024
_COMMON_IMAGE_TYPES: Final = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MASKED: Final = "REDACTED"
"""What secret scanners leave in Base64 that they took for a key."""
_AUDIO_HEADERS: Final = {b"RIFF": "audio/wav", b"OggS": "audio/ogg", b"fLaC": "audio/flac"}

# Not `mimetypes`, whose answers depend on the machine's own files.
_TYPES_BY_SUFFIX: Final = {
    **{suffix: f"image/{suffix}" for suffix in ("png", "gif", "webp", "heic")},
    **{suffix: f"text/{suffix}" for suffix in ("csv", "html")},
    **dict.fromkeys(("txt", "md"), "text/plain"),
    "wav": "audio/wav",
}
_LIKELIEST_TYPES: Final = {"image": "image/jpeg", "audio": "audio/mpeg", "video": "video/mp4"}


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


def note_for(reason: str) -> TextContent:
    """Tells the model that some media was here."""
    return TextContent(f"[Removed: {reason}]")


def repaired_media(
    block: Media, rules: HistoryRules, lowering: Lowering, overview: Overview, path: str, own: bool
) -> Content | None:
    """The block put right, a note if it is beyond repair, or None if it holds nothing.

    Another format's block is also respelled in the way that is safest to send.
    """
    assert isinstance(block, Content)
    has_data = block.data and not block.data.isspace()
    if not (has_data or block.url or block.file or block.as_text()):
        faults.EMPTY_MEDIA.report(lowering, path, block.tag or "")
        return None
    if block.data is None:
        damage = _address_damage(block)
    else:
        block, damage = _with_sound_bytes(block, block.data, rules, lowering, path, own)
    if damage is not None:
        faults.DAMAGED_MEDIA.report(lowering, path, damage)
        return note_for(damage)
    if not own:
        block = _with_safe_labels(block, rules, lowering, path)
    if type(block) is ImageContent and rules.images is not None:
        return _within_limits(block, rules.images, lowering, overview, path)
    assert isinstance(block, Content)
    return block


def _address_damage(block: Media) -> str | None:
    # A scheme has two letters or more, which tells it from a Windows drive.
    if block.url is None or re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+:", block.url):
        return None
    return f"the {block.tag}'s address, {block.url[:200]}, is no URL"


def _with_sound_bytes(
    block: Media, data: str, rules: HistoryRules, lowering: Lowering, path: str, own: bool
) -> tuple[Media, str | None]:
    """The block with its Base64 and its type put right, and any damage that is beyond repair."""
    bare = data.partition(";base64,")[2] if data.startswith("data:") else data
    standard = _standard_base64(bare)
    if standard is None:
        return block, f"the {block.tag} is not Base64"
    head = images.decoded(standard, 0, 12)
    true_type = _true_type(block, head)
    is_placeholder = len(standard) * 3 // 4 <= PLACEHOLDER_BYTES
    is_judged = rules.refuses_placeholder_media or not is_placeholder
    if is_judged and (damage := _damage(block, standard, head, true_type)):
        return block, damage
    if bare is not data:
        faults.DATA_URL_AS_DATA.report(lowering, path)
        block = replace(block, data=standard)
    elif standard is not data and not own:
        lowering.step(r.RESPELL_BASE64, path)
        block = replace(block, data=standard)
    if true_type != block.mime_type and (rules.checks_media_types or not own):
        faults.MISLABELLED_MEDIA.report(lowering, path, true_type or "")
        block = replace(block, mime_type=true_type)
    return block, None


def _standard_base64(data: str) -> str | None:
    """`data` itself, or a copy without line breaks and URL-safe digits. None if it is no Base64."""
    if not data or not data.isascii() or _MASKED in data[:256]:
        return None
    if _is_standard_base64(data):
        return data
    digits = "".join(data.split()).replace("-", "+").replace("_", "/").rstrip("=")
    return digits + "=" * (-len(digits) % 4) if _is_standard_base64(digits) else None


def _is_standard_base64(data: str) -> bool:
    if len(data) % 4:
        # Padding may be missing or cut, so the last group is filled up with digits.
        digits = data.removesuffix("=").removesuffix("=")
        data = digits + "A" * (4 - len(digits) % 4)
    try:
        pybase64.b64decode(data, validate=True)
    except ValueError:
        return False
    return True


def _true_type(block: Media, head: bytes) -> str | None:
    if type(block) is ImageContent:
        return images.type_of(head) or block.mime_type
    if type(block) is AudioContent:
        return block.mime_type or _AUDIO_HEADERS.get(head[:4], _LIKELIEST_TYPES["audio"])
    return _PDF if head.startswith(b"%PDF") else block.mime_type


def _damage(block: Media, data: str, head: bytes, mime_type: str | None) -> str | None:
    """What is wrong with the bytes of an image or a PDF, as far as their two ends show."""
    if mime_type == _PDF and b"%PDF" not in images.decoded(data, 0, _PDF_HEADER_WITHIN):
        return f"the {block.tag}'s bytes are not a PDF"
    if type(block) is not ImageContent or mime_type not in _COMMON_IMAGE_TYPES:
        return None
    if images.type_of(head) is None:
        return f"the image's bytes are not {mime_type}"
    digit_count = len(data) - data[-3:].count("=")
    if digit_count % 4 == 1 or (mime_type == "image/png" and not _has_png_end(data)):
        return "the image is cut short"
    return None


def _has_png_end(data: str) -> bool:
    """The closing chunk is nearly always last, but some programs write more bytes after it."""
    size = len(data) * 3 // 4
    tail = images.decoded(data, max(size - 16, 0), 16)
    return b"IEND" in tail or b"IEND" in images.decoded(data, 0, size)


def _with_safe_labels(block: Media, rules: HistoryRules, lowering: Lowering, path: str) -> Media:
    """Gives an address the type that the target needs, and drops a name that it refuses."""
    if block.url is not None and block.mime_type is None and rules.types_addresses:
        suffix = block.url.partition("?")[0].rpartition(".")[2].lower()
        guess = _TYPES_BY_SUFFIX.get(suffix) or _LIKELIEST_TYPES.get(block.tag or "", _PDF)
        lowering.step(r.SET_MEDIA_TYPE, path, guess)
        block = replace(block, mime_type=guess)
    is_file = block.as_text() is None
    if type(block) is DocumentContent and block.name and is_file and not rules.names_documents:
        lowering.step(r.DROP_DOCUMENT_NAME, path, block.name)
        return replace(block, name=None)
    return block


def _within_limits(
    image: ImageContent, limits: ImageLimits, lowering: Lowering, overview: Overview, path: str
) -> Content:
    if image.data is None or image.needs() & f.UNCOMMON_IMAGE:
        return image
    longest_side = max(images.size_of(image) or (0,))
    is_small = longest_side <= limits.max_side_among_many
    max_side = limits.max_side_among_many if is_small else overview.max_image_side(limits)
    if len(image.data) > limits.max_base64_length:
        limit = limits.max_base64_length / (1 << 20)
        reason = f"the image is over the limit of {limit:.0f} MiB in Base64"
    elif longest_side > max_side:
        among = f" for more than {limits.many} images" if max_side < limits.max_side else ""
        reason = f"the image has a side of {longest_side} px, over the limit of {max_side}{among}"
    else:
        return image
    # The lower limit keeps the image valid however many more the conversation gets.
    smaller = images.shrunk(image, limits.max_side_among_many, limits.max_base64_length)
    (faults.OVERSIZED_IMAGE if smaller else faults.DAMAGED_MEDIA).report(lowering, path, reason)
    return smaller or note_for(reason)
