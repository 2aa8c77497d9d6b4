"""The model that Claude Code would use in a folder, and the window that it gives that model."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Final

from dragoman.agents.settings import read_layers, setting
from dragoman.agents.store import ConfiguredModel

_ALIASES: Final = {"default": "opus", "opusplan": "sonnet"}
_NEWEST: Final = {
    "opus": "claude-opus-5-6",
    "sonnet": "claude-sonnet-5-6",
    "haiku": "claude-haiku-5-5",
}
_STANDARD_WINDOW: Final = 200_000
_LONG_WINDOW: Final = 1_000_000
_LONG_SUFFIX: Final = "[1m]"
_LONG_ONLY_WITH_SUFFIX: Final = re.compile(r"claude-\w+-4(?!-[7-9]\b)")
"""Opus 4.7 was the first model to get the long window unasked."""


def configured_model(root: Path, cwd: str) -> ConfiguredModel:
    project = Path(cwd, ".claude")
    layers = read_layers(
        root / "settings.json", project / "settings.json", project / "settings.local.json"
    )

    def variable(name: str) -> str:
        return setting(layers, str, "env", name) or os.environ.get(name, "")

    def number(name: str) -> int | None:
        return int(text) if (text := variable(name)).isdecimal() else None

    chosen = variable("ANTHROPIC_MODEL") or setting(layers, str, "model") or "default"
    name = chosen.removesuffix(_LONG_SUFFIX)
    if (family := _ALIASES.get(name, name)) in _NEWEST:
        name = variable(f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL") or _NEWEST[family]

    window = None
    if variable("CLAUDE_CODE_DISABLE_1M_CONTEXT") not in ("", "0", "false"):
        window = _STANDARD_WINDOW
    elif chosen.endswith(_LONG_SUFFIX) or name.endswith(_LONG_SUFFIX):
        window = _LONG_WINDOW
    elif _LONG_ONLY_WITH_SUFFIX.search(name):
        window = _STANDARD_WINDOW
    elif "claude" not in name:
        window = number("CLAUDE_CODE_MAX_CONTEXT_TOKENS")
    compacts_at = number("CLAUDE_CODE_AUTO_COMPACT_WINDOW") or setting(
        layers, int, "autoCompactWindow"
    )
    return ConfiguredModel(name.removesuffix(_LONG_SUFFIX), window, compacts_at)
