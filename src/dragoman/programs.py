"""Finding a program and spelling its command line, where Windows differs from other systems."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Sequence
from typing import Final

from dragoman.errors import UsageError

_WINDOWS_SUFFIXES: Final = (".com", ".exe", ".bat", ".cmd")
_BATCH_SUFFIXES: Final = (".bat", ".cmd")
_SAFE_FOR_CMD: Final = re.compile(r"[\w#$*+./:?@\\-]+(?<!\\)")
_LITERAL_PERCENT: Final = "%%cd:~,%"
"""cmd has no escape for `%`. Here it is followed by an empty substring, so no variable is named."""


def find_program(name: str) -> str | None:
    """The file that a command's first word names, if there is one that can be run.

    On Windows, `shutil.which` would also take a file from the current folder, or the shell script
    that npm puts beside each `.cmd` shim.
    """
    if sys.platform != "win32":
        return shutil.which(name)
    folders = [""] if os.path.dirname(name) else filter(None, os.get_exec_path())
    suffixes = ("",) if name.lower().endswith(_WINDOWS_SUFFIXES) else _WINDOWS_SUFFIXES
    paths = (os.path.join(each.strip('"'), name + end) for each in folders for end in suffixes)
    return next((os.path.abspath(path) for path in paths if os.path.isfile(path)), None)


def command_line(command: Sequence[str | os.PathLike[str]]) -> str | list[str]:
    """What to give `subprocess`, so that the program gets each word of `command` as it is."""
    program, *arguments = (os.fspath(word) for word in command)
    if sys.platform == "win32":
        program = find_program(program) or program
        if program.lower().endswith(_BATCH_SUFFIXES):
            return batch_command_line([program, *arguments])
    return [program, *arguments]


def batch_command_line(command: Sequence[str]) -> str:
    """Runs a batch file. cmd reads its line by rules of its own, which `subprocess` ignores."""
    shell = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return f'"{shell}" /d /e:on /v:off /s /c "{" ".join(map(_quoted_for_cmd, command))}"'


def _quoted_for_cmd(word: str) -> str:
    if _SAFE_FOR_CMD.fullmatch(word):
        return word
    if "\n" in word or "\r" in word:
        raise UsageError("a .cmd or .bat program cannot be given an argument with a line break")
    # The program that the batch file starts halves the backslashes that stand before a quote.
    word = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word)
    return '"' + word.replace('"', '""').replace("%", _LITERAL_PERCENT) + '"'
