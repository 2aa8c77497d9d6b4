"""Where a command's data goes: standard output, a device or a file."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

from dragoman.errors import RefusedError, UsageError
from dragoman.files import mode_of, write_whole


def check_destination(path: str, input: str | None, *, force: bool) -> None:
    """Refuse before any work is done, and before anything is written."""
    if os.path.isdir(path) or not os.path.basename(path):
        raise UsageError(f"{path} is a folder; name a file to write")
    if not os.path.isdir(folder := os.path.dirname(path) or os.curdir):
        raise UsageError(f"cannot write {path}: there is no folder {folder}")
    if path == "-" or not os.path.isfile(path):
        return
    if input is not None and os.path.samefile(path, input):
        raise RefusedError(f"{path} is the input, which is never changed")
    if os.path.getsize(path) and not force:
        raise RefusedError(f"{path} exists already; pass --force to overwrite it")


def deliver(chunks: Iterable[bytes], path: str | None, mode: int) -> None:
    """A link is written through. A file that is replaced becomes no more readable than it was."""
    if not path or path == "-":
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.flush()
    elif not os.path.exists(path):
        write_whole(os.path.realpath(path), chunks, mode)
    elif os.path.isfile(path):
        write_whole(os.path.realpath(path), chunks, mode & mode_of(path), overwrite=True)
    else:
        with open(path, "wb") as device:
            device.writelines(chunks)
