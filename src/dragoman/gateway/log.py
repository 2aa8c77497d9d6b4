"""The gateway's log: a line for each request, and each kind of loss once.

No line holds a key or any content, so an error is logged by its kind and a loss by its rule.
"""

from __future__ import annotations

from collections.abc import Callable

from dragoman.ir.conversation import Usage
from dragoman.lowering.report import TranslationReport
from dragoman.lowering.rules import Loss


class Log:
    """`write` takes each line. `warn` takes instead those that the user must not miss."""

    def __init__(
        self, write: Callable[[str], None], warn: Callable[[str], None] | None = None
    ) -> None:
        self._write, self._warn = write, warn or write
        self._written_once: set[str] = set()
        self.has_requests = False

    def request(self, route: str, outcome: str, seconds: float, usage: Usage | None = None) -> None:
        self.has_requests = True
        line = f"{route}: {outcome} in {seconds:.2f} s"
        if usage is not None:
            cached = usage.cache_read_tokens or 0
            given = (usage.input_tokens or 0) + cached + (usage.cache_write_tokens or 0)
            line += f", {given} tokens in ({cached} cached), {usage.output_tokens or 0} out"
        self._write(line)

    def fallback(self, failed: str, cause: str, successor: str) -> None:
        self._warn(f"{failed} failed ({cause}), so {successor} takes over")

    def losses(self, report: TranslationReport) -> None:
        for rule in report.counts():
            if rule.loss is not Loss.NONE:
                self.once(f"{rule.loss} {rule}: {rule.summary}")

    def once(self, line: str) -> None:
        if line not in self._written_once:
            self._written_once.add(line)
            self._write(line)
