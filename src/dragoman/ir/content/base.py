"""What all blocks share, and the block of text."""

from __future__ import annotations

from enum import StrEnum
from typing import ClassVar

from dragoman.ir import features as f
from dragoman.ir.extensions import Opaque, Value
from dragoman.ir.features import ORIGIN_BOUND
from dragoman.ir.json import JsonDict


class UnknownRole(str):
    """A role that this version does not know, kept as it was spelled."""

    __slots__ = ()


class Role(StrEnum):
    """Who speaks a message, or whom a block is meant for."""

    USER = "user"
    ASSISTANT = "assistant"
    TOOL_RESULT = "tool_result"
    SYSTEM = "system"

    @classmethod
    def parse(cls, name: str) -> Role | UnknownRole:
        try:
            return cls(name)
        except ValueError:
            return UnknownRole(name)


class Annotations(Value, frozen=True):
    """Advice on whom a block is for and how much it matters."""

    audience: tuple[str, ...] | None = None
    priority: int | float | None = None
    last_modified: str | None = None

    def needs(self) -> int:
        dated = 0 if self.last_modified is None else f.LAST_MODIFIED
        return f.ANNOTATIONS | dated | Value.needs(self)


class Block(Value, frozen=True, kw_only=True):
    """The base of every known type of block, with the members that any of them may have."""

    tag: ClassVar[str | None]

    annotations: Annotations | None = None
    meta: JsonDict | None = None
    signature: Opaque | None = None

    def needs(self) -> int:
        mask = ORIGIN_BOUND if self.extensions.fields or self.signature is not None else 0
        if self.annotations is not None:
            mask |= self.annotations.needs()
        return mask if self.meta is None else mask | f.NESTED_META

    def as_text(self) -> str | None:
        """The block as plain text, or None if it has no text."""
        return None


class TextContent(Block, frozen=True, tag="text"):
    """Plain text."""

    tag = "text"

    text: str

    def is_plain(self) -> bool:
        if self.annotations is None and self.meta is None and self.signature is None:
            return not (self.extensions.fields or (self.text or " ").isspace())
        return False

    def as_text(self) -> str:
        return self.text
