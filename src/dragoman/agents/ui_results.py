"""Agents keep a second copy of a result for their screen, which shows only its first lines."""

from __future__ import annotations

from typing import Final

from dragoman.ir.content import ToolResult

_SHOWN_CHARACTERS: Final = 500


def excerpt(result: ToolResult) -> str:
    blocks = result.content
    text = (blocks[0].as_text() or "") if len(blocks) == 1 else result.as_text()
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
