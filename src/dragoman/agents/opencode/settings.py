"""The model that OpenCode would choose in a folder. It cannot resume with an unknown one."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from dragoman.agents.opencode import program
from dragoman.errors import InputError, RefusedError
from dragoman.ir import json
from dragoman.ir.json import JsonDict

_NAMES: Final = ("opencode.json", "opencode.jsonc")
_STRING: Final = r'("(?:[^"\\]|\\.)*")'
_COMMENTS: Final = rf"{_STRING}|//[^\n]*|/\*(?s:.*?)\*/"
_TRAILING_COMMAS: Final = rf"{_STRING}|,(?=\s*[}}\]])"
_PREFERRED: Final = ("gemini-3-pro", "big-pickle", "claude-sonnet-4", "gpt-5")
_SECONDS_TO_LIST: Final = 60


def default_model(cwd: str) -> str | None:
    """As PROVIDER/MODEL: the configured one, else the latest used, else one that is on offer."""
    configs = list(_configs(Path(cwd)))
    for config in reversed(configs):
        model = config.get("model")
        if type(model) is str and "/" in model and "{file:" not in model:
            return model
    recent, offered = _recent_models(), offered_models(cwd)
    providers = {name for config in configs for name in config.get("provider") or ()}
    usable = [model for model in recent if model in offered or not offered]
    offered = [model for model in offered if model.partition("/")[0] in providers] or offered
    preferred = [model for name in _PREFERRED for model in offered[::-1] if name in model]
    return next(iter(usable + preferred + offered), None)


def _configs(cwd: Path) -> Iterator[JsonDict]:
    """The user's settings, each overriding those before it."""
    for path in _config_files(cwd):
        if path.is_file():
            yield _settings_in(path.read_text("utf-8-sig", "replace"), str(path))
    yield _settings_in(os.environ.get("OPENCODE_CONFIG_CONTENT", ""), "OPENCODE_CONFIG_CONTENT")


def _config_files(cwd: Path) -> list[Path]:
    personal = program.folder("XDG_CONFIG_HOME", ".config")
    files = [personal / name for name in ("config.json", *_NAMES)]
    if named := os.environ.get("OPENCODE_CONFIG"):
        files.append(cwd / named)
    project = _project_folders(cwd)
    folders = [*reversed(project), *(each / ".opencode" for each in (*project, Path.home()))]
    if named := os.environ.get("OPENCODE_CONFIG_DIR"):
        folders.append(cwd / named)
    return files + [folder / name for folder in dict.fromkeys(folders) for name in _NAMES]


def _project_folders(cwd: Path) -> list[Path]:
    """From `cwd` up to the root of its repository."""
    folders: list[Path] = []
    if os.environ.get("OPENCODE_DISABLE_PROJECT_CONFIG", "").lower() not in ("1", "true"):
        for folder in (cwd, *cwd.parents):
            folders.append(folder)
            if (folder / ".git").exists():
                break
    return folders


def _settings_in(text: str, name: str) -> JsonDict:
    """JSON with comments, trailing commas and `{env:NAME}`."""
    text = re.sub(r"\{env:([^}]+)\}", lambda found: os.environ.get(found[1], ""), text)
    text = re.sub(_TRAILING_COMMAS, r"\1", re.sub(_COMMENTS, r"\1", text))
    try:
        return json.JsonObject.parse(text.strip() or "{}")
    except json.JsonError as error:
        raise InputError(f"cannot read {name}: {error}") from None


def _recent_models() -> list[str]:
    path = program.folder("XDG_STATE_HOME", ".local/state") / "model.json"
    try:
        recent = json.decode(path.read_bytes())["recent"]
        return [f"{model['providerID']}/{model['modelID']}" for model in recent]
    except (OSError, json.JsonError, LookupError, TypeError):
        return []


def offered_models(cwd: str) -> list[str]:
    try:
        listed = subprocess.run(
            [program.find(), "models"],
            cwd=cwd,
            env=program.environment(cwd),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS_TO_LIST,
        )
    except (RefusedError, OSError, subprocess.TimeoutExpired):
        return []
    return re.findall(r"(?m)^[\w.-]+/\S+(?=\r?$)", listed.stdout.decode(errors="replace"))
