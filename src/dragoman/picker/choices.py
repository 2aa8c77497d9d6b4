"""What the picker shows, apart from how it is drawn: the rows, the filter and the selection."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")


class Choices(Generic[T]):
    """A list that typing narrows. `words_of` gives the text that the filter looks at."""

    def __init__(self, words_of: Callable[[T], str]) -> None:
        self._words_of = words_of
        self._all: list[tuple[T, str]] = []
        self._typed = ""
        self.shown: list[T] = []
        self.position = 0

    @property
    def total(self) -> int:
        return len(self._all)

    @property
    def selected(self) -> T | None:
        return self.shown[self.position] if self.shown else None

    def offer(self, items: Sequence[T]) -> None:
        """Replace the items. The selection stays on its item, if that is still there."""
        selected = self.selected
        self._all = [(item, self._words_of(item).casefold()) for item in items]
        self.narrow(self._typed)
        if selected is not None and selected in self.shown:
            self.position = self.shown.index(selected)

    def narrow(self, typed: str) -> None:
        """Show the items that hold every typed word, in any order and case."""
        self._typed, words = typed, typed.casefold().split()
        self.shown = [item for item, text in self._all if all(word in text for word in words)]
        self.position = 0

    def move(self, steps: int) -> None:
        self.position = max(min(self.position + steps, len(self.shown) - 1), 0)

    def visible(self, height: int) -> range:
        """The positions that fit on the screen, with the selected one among them."""
        first = self.position - self.position % max(height, 1)
        return range(first, min(first + height, len(self.shown)))
