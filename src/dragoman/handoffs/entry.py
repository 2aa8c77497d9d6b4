"""What the archive knows of one handoff. This is a stored format: see `VERSION`.

A conversation's *history* is the sequence of its messages, each as the tool in which it was made
stored it. A *position* counts messages of that history.
"""

from __future__ import annotations

from typing import Final

from dragoman.agents.store import SessionRef
from dragoman.ir.extensions import Frozen

VERSION: Final = 1

NO_DIGEST: Final = "unknown"
"""A sub-agent that was stored without a digest counts as unchanged."""


class Boundary(Frozen, frozen=True, array_like=True):
    """A point between turns: so many messages of a file stand for the history up to `position`."""

    messages: int
    position: int


class Mark(Frozen, frozen=True, array_like=True):
    """A boundary as it is recognised: by the digest of the first `count` things said."""

    count: int
    digest: str
    position: int


class Subagent(Frozen, frozen=True):
    call_id: str | None = None
    title: str | None = None
    digest: str = NO_DIGEST


class Original(Frozen, frozen=True):
    """The conversation that was handed off, of which the archive holds a copy.

    Its history is that of the entry `parent` up to the boundary `inherited`, then the rest of its
    own messages. It is replayed with only its first `compactions` applied. `state` is equal for
    conversations that tell the same history; `digest`, for copies of this one.
    """

    stored: SessionRef
    compactions: int
    inherited: Boundary
    boundaries: tuple[Boundary, ...]
    digest: str
    state: str
    parent: str | None = None
    cwd: str | None = None
    subagents: tuple[Subagent, ...] = ()
    side_files: tuple[str, ...] = ()
    side_holds_subagents: bool = False

    @property
    def end(self) -> Boundary:
        return self.boundaries[-1]


class Product(Frozen, frozen=True):
    """The conversation that was handed over. `opening` finds it again in a fork."""

    stored: SessionRef
    compactions: int
    marks: tuple[Mark, ...]
    opening: str
    subagents: tuple[str, ...] = ()
    subagent_digests: tuple[str, ...] = ()


class Entry(Frozen, frozen=True):
    version: int
    id: str
    time: str
    cwd: str
    original: Original
    product: Product
    title: str | None = None
    max_tokens: int | None = None

    @property
    def subagent_digests(self) -> tuple[str, ...]:
        """Of those that were handed off, and of those handed over."""
        return (*(each.digest for each in self.original.subagents), *self.product.subagent_digests)
