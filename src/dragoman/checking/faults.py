"""What `check` finds."""

from __future__ import annotations

from dragoman.ir.extensions import Frozen
from dragoman.ir.json import JsonDict


class Finding(Frozen, frozen=True):
    """A fault, at a line of the source. In one document, `path` is a JSON Pointer to it."""

    line: int
    rule: str
    reason: str
    path: str | None = None

    def to_json(self) -> JsonDict:
        wire = {"line": self.line, "rule": self.rule, "reason": self.reason}
        return wire if self.path is None else wire | {"path": self.path}
