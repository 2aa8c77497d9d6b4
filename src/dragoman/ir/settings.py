"""How a request asks a model to answer."""

from __future__ import annotations

from dragoman.ir.extensions import Value


class Settings(Value, frozen=True):
    max_tokens: int | None = None
    temperature: int | float | None = None
    stop_sequences: tuple[str, ...] | None = None
