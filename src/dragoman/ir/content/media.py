"""Images, audio, video and documents."""

from __future__ import annotations

from typing import Final

from dragoman.ir import features as f
from dragoman.ir.content.base import Block
from dragoman.ir.extensions import Opaque
from dragoman.ir.features import ORIGIN_BOUND

_COMMON_IMAGE_TYPES: Final = frozenset({None, "image/jpeg", "image/png", "image/gif", "image/webp"})


class Media(Block, frozen=True):
    """Media, held as exactly one of Base64 `data`, a `url`, or a `file` that a provider keeps."""

    data: str | None = None
    mime_type: str | None = None
    url: str | None = None
    file: Opaque | None = None

    def needs(self) -> int:
        mask = Block.needs(self) if self.file is None else Block.needs(self) | ORIGIN_BOUND
        return mask if self.url is None else mask | f.MEDIA_URL


class ImageContent(Media, frozen=True, tag="image"):
    """An image."""

    tag = "image"

    def needs(self) -> int:
        uncommon = 0 if self.mime_type in _COMMON_IMAGE_TYPES else f.UNCOMMON_IMAGE
        return f.IMAGE | uncommon | Media.needs(self)


class AudioContent(Media, frozen=True, tag="audio"):
    """A sound recording."""

    tag = "audio"

    def needs(self) -> int:
        return f.AUDIO | Media.needs(self)


class VideoContent(Media, frozen=True, tag="video"):
    """A video."""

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
