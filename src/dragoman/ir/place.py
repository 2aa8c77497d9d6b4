"""Where a message lay in its source."""

from __future__ import annotations

from typing import Final

from msgspec import Struct


class Place(Struct, frozen=True, gc=False, eq=False, array_like=True):
    """Item `index` of the array at `container`; its blocks lie at `inner`, from `first` on.

    A transcript is the array of its records, so there `container` is empty. `first` is None
    where the blocks are no array in the source.

    Where a value was stored is no part of it, so all places are equal.
    """

    container: str = ""
    index: int | None = None
    inner: str = ""
    first: int | None = None

    @property
    def pointer(self) -> str:
        return self.container if self.index is None else f"{self.container}/{self.index}"

    def block(self, position: int) -> str:
        """The pointer to a block, or to the smallest known value that holds it."""
        blocks = self.pointer + self.inner
        return blocks if self.first is None else f"{blocks}/{self.first + position}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place)

    def __hash__(self) -> int:
        return 0


NOWHERE: Final = Place()
