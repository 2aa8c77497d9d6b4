"""What every way of finding secrets gives back."""

from typing import NamedTuple


class Match(NamedTuple):
    """Where a secret stands in a text, and its kind, which its marker will name."""

    start: int
    end: int
    kind: str
