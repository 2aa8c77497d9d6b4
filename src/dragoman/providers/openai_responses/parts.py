"""The parts of a Responses message or tool output."""

from __future__ import annotations

from typing import Final

from dragoman.ir import content as c
from dragoman.wire.shape import Field, Shape, required
from dragoman.wire.spellings import Blocks, issued_by, with_data_urls

ISSUER: Final = "openai-responses"
ISSUED: Final = issued_by(ISSUER)

_TEXT_TAGS: Final = ("input_text", "output_text", "text")


def parts_for(origin: str, text_tag: str) -> Blocks:
    """The parts as `origin` stores them. Text is spelled `text_tag` unless it came otherwise."""
    text = required("text", str)
    return Blocks(
        origin,
        [
            *[
                Shape(c.TextContent, origin, {"type": tag, "text": text}, hint=tag)
                for tag in _TEXT_TAGS
                if tag != text_tag
            ],
            Shape(c.TextContent, origin, {"type": "refusal", "refusal": text}, hint="refusal"),
            Shape(c.TextContent, origin, {"type": text_tag, "text": text}),
            with_data_urls(
                Shape(
                    c.ImageContent,
                    origin,
                    {
                        "type": "input_image",
                        "image_url": Field("url", str),
                        "file_id": Field("file", ISSUED),
                    },
                )
            ),
            Shape(
                c.RedactedThinkingContent,
                origin,
                {"type": "encrypted_content", "encrypted_content": Field("data", ISSUED)},
            ),
        ],
    )
