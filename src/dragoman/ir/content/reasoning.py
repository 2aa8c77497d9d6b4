"""A model's reasoning, readable or encrypted."""

from __future__ import annotations

from dragoman.ir import features as f
from dragoman.ir.content.base import Block
from dragoman.ir.extensions import Opaque
from dragoman.ir.features import ORIGIN_BOUND


class ThinkingContent(Block, frozen=True, tag="thinking"):
    """Reasoning. `text` is what a person may read; `signature` is what its issuer wants back."""

    tag = "thinking"

    text: str = ""

    def needs(self) -> int:
        return (f.UNSIGNED_THINKING if self.signature is None else f.THINKING) | Block.needs(self)

    def as_text(self) -> str:
        return self.text


class RedactedThinkingContent(Block, frozen=True, tag="redacted_thinking"):
    """Reasoning that only its issuer can read."""

    tag = "redacted_thinking"

    data: Opaque | None = None

    def needs(self) -> int:
        return f.THINKING | ORIGIN_BOUND | Block.needs(self)
