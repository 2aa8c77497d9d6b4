"""A reply as it arrives. Events with one `key` are of one block, which `BlockDone` ends."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeAlias

from dragoman.ir.content import Content, ToolUseContent
from dragoman.ir.extensions import Frozen


class Delta(Frozen, frozen=True):
    key: Hashable
    text: str


class TextDelta(Delta, frozen=True):
    """The first that is not empty opens a block of text."""


class CallStarted(Frozen, frozen=True):
    """A call whose arguments will follow as JSON text."""

    key: Hashable
    call: ToolUseContent


class ArgumentsDelta(Delta, frozen=True):
    pass


class BlockDone(Frozen, frozen=True):
    """`block` is the whole of it. It may be None if deltas have told it all."""

    key: Hashable
    block: Content | None = None


StreamEvent: TypeAlias = TextDelta | CallStarted | ArgumentsDelta | BlockDone
