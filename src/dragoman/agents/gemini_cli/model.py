"""The model that Gemini CLI would use in a folder, and when it compresses the history."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Final

from dragoman.agents.settings import read_layers, setting
from dragoman.agents.store import ConfiguredModel

_DEFAULT_MODEL: Final = "gemini-3.8-flash"
"""Stands for its aliases too, all of which are Gemini models with the same window."""
_WINDOW: Final = 1_048_576
_GEMMA_WINDOW: Final = 256_000
_COMPRESSION_THRESHOLD: Final = 0.5


def configured_model(root: Path, cwd: str) -> ConfiguredModel:
    layers = read_layers(root / "settings.json", Path(cwd, ".gemini", "settings.json"))
    name = os.environ.get("GEMINI_MODEL") or setting(layers, str, "model", "name") or ""
    name = name if name.startswith(("gemini", "gemma")) else _DEFAULT_MODEL
    window = _GEMMA_WINDOW if name.startswith("gemma") else _WINDOW
    threshold = setting(layers, float, "model", "compressionThreshold") or _COMPRESSION_THRESHOLD
    return ConfiguredModel(name, window, compacts_at=int(window * threshold))
