"""The model and token use of each reply, which Codex keeps in other records than the reply's."""

from __future__ import annotations

from dragoman.agents.replay import text_or_none
from dragoman.ir.conversation import Usage
from dragoman.ir.json import JsonDict


class Accounts:
    def __init__(self) -> None:
        self.by_line: dict[int, tuple[str | None, Usage]] = {}
        """For the line that ends each reply."""
        self.last_reply = 0
        self._model: str | None = None
        self._total: object = None

    def turn_context(self, payload: JsonDict) -> None:
        self._model = text_or_none(payload.get("model"))

    def token_count(self, payload: JsonDict) -> None:
        match payload.get("info"):
            # The event is repeated whenever the rate limits change.
            case {
                "total_token_usage": total,
                "last_token_usage": {
                    "input_tokens": int(sent),
                    "cached_input_tokens": int(cached),
                    "output_tokens": int(output),
                },
            } if total != self._total:
                self._total = total
                self.by_line[self.last_reply] = (self._model, Usage(sent - cached, output, cached))
