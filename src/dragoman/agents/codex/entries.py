"""The items of a Codex history, as compactions replace them and rollbacks take them back."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Final, TypeAlias

from dragoman.agents.lines import Span

Entry: TypeAlias = tuple[int, int, int, int]
"""A line's number, offset and size, and which part of the line is meant."""

ITEM: Final = -1
SUMMARY: Final = -2
MAIL: Final = -3
"""A part is a line's item, a `compacted` line's message, another agent's words, or that index of a
replacement history."""

_WIDTH: Final = 4


class Entries:
    """Packed, so that no file is too big. `is_prompt` tells the entries that open a turn."""

    def __init__(self, is_prompt: Callable[[Entry], bool]) -> None:
        self._is_prompt = is_prompt
        self._packed = array("q")
        self.add = self._packed.fromlist
        self._prompts_until = 0
        """All before this are prompts that an earlier compaction kept."""
        self._compactions: list[tuple[int, array[int], int]] = []
        """For each, where it took over, what it replaced there, and where its replacement ends."""
        self.rolled_back = 0

    def __len__(self) -> int:
        return len(self._packed) // _WIDTH

    def spans(self) -> Iterator[Span]:
        packed = memoryview(self._packed)
        return zip(packed[::_WIDTH], packed[1::_WIDTH], packed[2::_WIDTH], strict=True)

    def parts(self) -> Iterable[int]:
        return memoryview(self._packed)[3::_WIDTH]

    @property
    def compacted(self) -> int:
        return sum(len(replaced) for _, replaced, _ in self._compactions) // _WIDTH

    def replace_all(self, replacement: Iterable[Entry]) -> None:
        self._replace(0, replacement)
        self._prompts_until = 0

    def keep_prompts(self, summary: Entry) -> None:
        """A compaction without a replacement keeps the person's messages."""
        start = self._prompts_until
        self._replace(start, [*filter(self._is_prompt, _unpacked(self._packed[start:])), summary])
        self._prompts_until = len(self._packed) - _WIDTH

    def _replace(self, start: int, replacement: Iterable[Entry]) -> None:
        replaced = self._packed[start:]
        del self._packed[start:]
        for entry in replacement:
            self._packed.extend(entry)
        if replaced:
            self._compactions.append((start, replaced, len(self._packed)))

    def roll_back(self, turns: int) -> None:
        packed = self._packed
        cut = at = len(packed)
        while turns > 0 and (at or self._compactions):
            if self._compactions and at == self._compactions[-1][2]:
                # A compaction is rolled back with the turn that it followed.
                start, replaced, _ = self._compactions.pop()
                self.rolled_back += (len(packed) - at) // _WIDTH
                packed[start:] = replaced
                self._prompts_until = min(self._prompts_until, start)
                cut = at = len(packed)
                continue
            at -= _WIDTH
            if self._is_prompt(next(_unpacked(packed[at : at + _WIDTH]))):
                cut, turns = at, turns - 1
        self.rolled_back += (len(packed) - cut) // _WIDTH
        del packed[cut:]
        self._prompts_until = min(self._prompts_until, cut)


def _unpacked(packed: array[int]) -> Iterator[Entry]:
    numbers = iter(packed)
    return zip(numbers, numbers, numbers, numbers, strict=True)
