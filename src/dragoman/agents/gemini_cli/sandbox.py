"""In the macOS sandbox, Gemini CLI keeps its sessions in a folder of their own."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Final

from dragoman.agents.settings import read_layers, setting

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
    choice = os.environ.get("GEMINI_SANDBOX", "").strip().lower() or _configured_sandbox()
    return choice in (True, "1", "true", _MACOS_SANDBOX)


def _configured_sandbox() -> object:
    usual, _ = roots()
    match setting(read_layers(usual / "settings.json"), dict, "tools"):
        case {"sandbox": {"enabled": True} as sandbox}:
            return sandbox.get("command", True)
        case {"sandbox": choice}:
            return choice
    return None
