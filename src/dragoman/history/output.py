"""Where the engine puts the messages of a repaired history."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from dragoman.history.pairing import OpenCall, Turn
from dragoman.ir.conversation import Message, ToolResultMessage


class Output(Struct):
    """Collects messages in order, and leaves room after each turn that waits for results.

    The engine appends to `latest` the messages that stay where they are.
    """

    latest: list[Message] = []
    _held: dict[Turn, tuple[list[Message], list[Message]]] = {}
    """For each such turn: the messages up to its last result, and those added after that."""

    def leave_room(self, turn: Turn) -> None:
        self._held[turn] = (self.latest, [])
        self.latest = []

    def add_result(self, turn: Turn, call: OpenCall, result: ToolResultMessage) -> None:
        """Puts a result directly after the other results of `turn`."""
        (self._held[turn][0] if turn in self._held else self.latest).append(result)

    def add_after_results(self, turn: Turn, messages: Iterable[Message]) -> None:
        (self._held[turn][1] if turn in self._held else self.latest).extend(messages)

    def take(self) -> list[Message]:
        """Removes the messages whose place is certain: all that precede a waiting turn."""
        ready: list[Message] = []
        for turn in [*self._held]:
            if turn.calls:
                return ready
            up_to_results, afterwards = self._held.pop(turn)
            ready += up_to_results + afterwards
        latest, self.latest = self.latest, []
        return ready + latest if ready else latest
