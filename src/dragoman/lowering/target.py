"""A format or revision as data: a row of features, and the rules that its histories obey."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dragoman.ir.content import Content
from dragoman.ir.extensions import Frozen
from dragoman.lowering.rules import DegradeRule


class Rewrite(Frozen, frozen=True):
    """One way to do without a feature.

    It applies to a block of type `kind` that needs any of `lacking`, where all of `using` is on
    offer. `change` gives the blocks to stand in its place, or None if it does not fit this one.
    """

    rule: DegradeRule
    kind: type
    lacking: int
    change: Callable[[Any], tuple[Content, ...] | None]
    using: int = 0


class Syntax(Frozen, frozen=True):
    """What an id or a name may look like. `characters` is the inside of a regex class."""

    characters: str
    max_length: int
    first_characters: str | None = None


class HistoryRules(Frozen, frozen=True):
    """What a target demands of a history. The four masks say what each role may hold."""

    user: int
    assistant: int
    result: int
    system: int = 0
    call_id: Syntax | None = None
    tool_name: Syntax | None = None
    has_system_role: bool = True
    has_late_system: bool = True
    """Whether system text may follow the first turn."""


class Target(Frozen, frozen=True):
    """Where a value is going.

    `features` is the mask of all that the format can spell. It reads extensions and unknown
    blocks from `origin` alone, and signatures and file ids from `issuers` alone. Its own
    `rewrites` are tried before the rest.
    """

    name: str
    features: int
    origin: str
    issuers: frozenset[str] = frozenset()
    history: HistoryRules | None = None
    rewrites: tuple[Rewrite, ...] = ()
