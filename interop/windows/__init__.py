"""Windows' own Python under Wine: the unit tests, a handoff that is resumed, and a bridged call."""

from interop.windows.wine import install

ONLY_SLOW = True

__all__ = ["ONLY_SLOW", "install"]
