"""What a command must do on Windows that other systems' shells and terminals do for it."""

from __future__ import annotations

import errno
import glob
import os
import sys
from typing import Final

_ENABLE_VIRTUAL_TERMINAL_PROCESSING: Final = 0x4


def expand_patterns(words: list[str]) -> list[str]:
    """The words, with the files that `*` and `?` match. A pattern that matches none is kept."""
    if sys.platform != "win32":
        return words
    expanded = []
    for word in words:
        is_pattern = ("*" in word or "?" in word) and not os.path.exists(word)
        matches = sorted(glob.glob(word.replace("[", "[[]"))) if is_pattern else []
        expanded += matches or [word]
    return expanded


def is_closed_pipe(error: OSError) -> bool:
    """Whether the reader of the output has gone, which Windows calls an invalid argument."""
    is_invalid = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return is_invalid or isinstance(error, BrokenPipeError)


def enable_colours() -> None:
    """The older console shows escape sequences as text until it is told otherwise."""
    if sys.platform == "win32" and sys.stdout.isatty():
        import ctypes
        import msvcrt

        kernel32, mode = ctypes.windll.kernel32, ctypes.c_ulong()
        console = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdout.fileno()))
        if kernel32.GetConsoleMode(console, ctypes.byref(mode)):
            kernel32.SetConsoleMode(console, mode.value | _ENABLE_VIRTUAL_TERMINAL_PROCESSING)
