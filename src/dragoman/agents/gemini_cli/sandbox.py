"""In the macOS sandbox, Gemini CLI keeps its sessions in a folder of their own."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Final

from dragoman.agents.lines import first_object

_MACOS_SANDBOX: Final = "sandbox-exec"


def roots() -> tuple[Path, Path]:
    """Gemini CLI's usual folder, and the one that it uses in the sandbox."""
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute()
    return home / ".gemini", home / ".cache" / ".gemini"


def is_sandboxed() -> bool:
    """Whether a plain `gemini`, started from this environment, runs in the macOS sandbox."""
    if inside := os.environ.get("SANDBOX"):
        return inside == _MACOS_SANDBOX
    if sys.platform != "darwin":
        return False
    choice = os.environ.get("GEMINI_SANDBOX", "").strip().lower() or _setting()
    return choice in (True, "1", "true", _MACOS_SANDBOX)


def _setting() -> object:
    usual, _ = roots()
    path = usual / "settings.json"
    match first_object([path.read_bytes()] if path.is_file() else []):
        case {"tools": {"sandbox": {"enabled": True} as sandbox}}:
            return sandbox.get("command", True)
        case {"tools": {"sandbox": choice}}:
            return choice
    return None
