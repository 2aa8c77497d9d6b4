"""Finding and running the `opencode` program."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from dragoman.errors import RefusedError


def find() -> str:
    program = shutil.which("opencode")
    if program is None:
        raise RefusedError("`opencode` is not on PATH; only it can add to OpenCode's database")
    return os.path.abspath(program)


def environment(cwd: str) -> dict[str, str]:
    return {**os.environ, "PWD": cwd, "NO_COLOR": "1"}


def folder(variable: str, usual: str) -> Path:
    """OpenCode uses the XDG folders on every system."""
    return Path(os.environ.get(variable) or Path.home() / usual).absolute() / "opencode"
