"""Tuning the allocator for work that makes and frees large texts, one after another."""

_KEPT_BLOCK_BYTES = 4 << 20


def reuse_freed_pages() -> None:
    """glibc keeps free memory up to twice the largest block that it has seen freed.

    With less, each long line gets fresh pages from the system, which costs more than reading it.
    """
    bytes(_KEPT_BLOCK_BYTES)
