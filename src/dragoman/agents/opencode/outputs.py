"""Long output, which OpenCode keeps for a week in one folder for all sessions."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Final

from dragoman.agents.opencode import program
from dragoman.wire.source import Source

_NAMED: Final = rb'"outputPath"\s*:\s*"[^"]*[/\\](tool_\w{1,64})"'


def outputs_named_in(source: Source) -> dict[str, Path]:
    """Only a file's own name is taken from the export, so none outside that folder is reached."""
    folder = program.folder("XDG_DATA_HOME", ".local/share") / "tool-output"
    return {name: folder / name for name in map(bytes.decode, re.findall(_NAMED, source.read()))}
