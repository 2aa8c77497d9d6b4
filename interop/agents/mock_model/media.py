"""What the bytes of an image or a document say about it."""

import struct
from base64 import b64decode
from typing import NamedTuple


class Image(NamedTuple):
    media_type: str
    width: int
    height: int


def decoded(data):
    """The bytes of standard or URL-safe Base64, or none."""
    try:
        return b64decode(data, altchars=b"-_", validate=True)
    except ValueError:
        return b""


def is_pdf(data):
    return b"%PDF-" in decoded(data)[:1024]


def image_in(data):
    """The PNG, GIF, JPEG or WebP image in Base64 data, or None."""
    raw = decoded(data)
    try:
        if raw.startswith(b"\x89PNG\r\n\x1a\n"):
            return Image("image/png", *struct.unpack_from(">II", raw, 16))
        if raw.startswith(b"GIF8"):
            return Image("image/gif", *struct.unpack_from("<HH", raw, 6))
        if raw.startswith(b"\xff\xd8"):
            return Image("image/jpeg", *_jpeg_sides(raw))
        if raw.startswith(b"RIFF") and raw[8:12] == b"WEBP":
            return Image("image/webp", *_webp_sides(raw))
    except struct.error:  # The header is cut short.
        return None
    return None


def _jpeg_sides(raw):
    start_of_frame = set(range(0xFFC0, 0xFFD0)) - {0xFFC4, 0xFFC8, 0xFFCC}
    offset = 2
    while True:
        marker, length = struct.unpack_from(">HH", raw, offset)
        if marker in start_of_frame:
            height, width = struct.unpack_from(">HH", raw, offset + 5)
            return width, height
        offset += 2 + length


def _webp_sides(raw):
    fourteen_bits = 0x3FFF
    if raw[12:16] == b"VP8X":
        return [int.from_bytes(side, "little") + 1 for side in struct.unpack_from("3s3s", raw, 24)]
    if raw[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", raw, 21)
        return (bits & fourteen_bits) + 1, (bits >> 14 & fourteen_bits) + 1
    return [side & fourteen_bits for side in struct.unpack_from("<HH", raw, 26)]
