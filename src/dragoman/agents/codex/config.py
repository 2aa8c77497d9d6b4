"""Codex's settings, as far as they choose the model and its provider."""

from __future__ import annotations

from pathlib import Path
from typing import Final

from dragoman.agents.settings import setting
from dragoman.agents.store import ConfiguredModel
from dragoman.errors import InputError
from dragoman.ir.json import JsonDict
from dragoman.models import model_facts

_PROFILE_SUFFIX: Final = ".config.toml"
_USUAL_WINDOW: Final = 272_000
"""What Codex gives most of its models, and any that it does not know. A few get more."""
_USABLE_PERCENT: Final = 95


class Config:
    """`config.toml` and the profiles that override it. A value of the wrong type is ignored.

    A profile is a file `NAME.config.toml`, or in older versions a table `[profiles.NAME]`.
    """

    def __init__(self, root: Path) -> None:
        self._root, self._base = root, _read(root / "config.toml")
        tables = self._base.get("profiles")
        self._tables: dict[str, JsonDict] = {
            name: table
            for name, table in (tables.items() if type(tables) is dict else ())
            if type(table) is dict
        }
        files = (path.name for path in root.glob(f"?*{_PROFILE_SUFFIX}"))
        self.profiles = sorted({*self._tables, *(f.removesuffix(_PROFILE_SUFFIX) for f in files)})

    def provider(self, profile: str | None) -> str:
        """The provider under a profile, or under the one that `config.toml` itself selects."""
        return setting(self._layers(profile), str, "model_provider") or "openai"

    def model(self, profile: str | None) -> ConfiguredModel:
        layers = self._layers(profile)
        name = setting(layers, str, "model")
        usual_window = min(_USUAL_WINDOW, model_facts(name).input_limit or _USUAL_WINDOW)
        window = setting(layers, int, "model_context_window") or usual_window
        compacts_at = setting(layers, int, "model_auto_compact_token_limit")
        return ConfiguredModel(name, window * _USABLE_PERCENT // 100, compacts_at)

    def _layers(self, profile: str | None) -> list[JsonDict]:
        name = profile or self._base.get("profile")
        layers = [self._base]
        if name in self.profiles:
            layers += [self._tables.get(name, {}), _read(self._root / f"{name}{_PROFILE_SUFFIX}")]
        return layers

    def profile_for(self, provider: str | None) -> str | None:
        """The first profile with this provider, unless Codex uses that without any."""
        if provider in (None, self.provider(None)):
            return None
        return next((name for name in self.profiles if self.provider(name) == provider), None)


def _read(path: Path) -> JsonDict:
    import tomllib  # Most commands read no settings.

    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"cannot read {path}: {error}") from None
