"""A reply as it arrives. Blocks come one after another, and each ends with `BlockDone`."""

from __future__ import annotations

from typing import TypeAlias

from dragoman.ir.content import Content, ToolUseContent
from dragoman.ir.extensions import Frozen
from dragoman.ir.response import Response


class Started(Frozen, frozen=True):
    """`head` is what is known of the response before its content."""

    head: Response


class TextDelta(Frozen, frozen=True):
    text: str


class CallStarted(Frozen, frozen=True):
    """A call whose arguments will follow as JSON text."""

    call: ToolUseContent


class ArgumentsDelta(Frozen, frozen=True):
    text: str


class BlockDone(Frozen, frozen=True):
    """The whole block, whether or not deltas came before."""

    block: Content


StreamEvent: TypeAlias = Started | TextDelta | CallStarted | ArgumentsDelta | BlockDone
