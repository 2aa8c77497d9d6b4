"""A request's settings while they are being changed, with a report step for each change."""

from __future__ import annotations

from typing import Final

from msgspec.structs import replace

from dragoman.ir.settings import Settings
from dragoman.lowering import api_rules as a
from dragoman.lowering.api_rules import ApiRules
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.rules import DegradeRule

_DEFAULTS: Final[dict[str, object]] = {
    "candidates": 1,
    "stream": False,
    "parallel_calls": True,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "show_thinking": False,
    "stop_sequences": (),
    "store": False,
}
"""The values that every API assumes, so that leaving one out loses nothing."""
_SHOWN_TYPES: Final = (str, int)


class SettingsEdit:
    """Holds the current `settings`, and the `rules` that they must come to obey."""

    __slots__ = ("lowering", "rules", "settings")

    def __init__(self, settings: Settings, lowering: Lowering, rules: ApiRules) -> None:
        self.settings, self.lowering, self.rules = settings, lowering, rules

    def set(self, rule: DegradeRule, name: str, value: object = None) -> None:
        """Gives a setting a new value, or none, if the policy allows `rule`."""
        old = getattr(self.settings, name)
        if value != old:
            detail = f"{name}: {value}" if isinstance(value, _SHOWN_TYPES) else name
            path = "" if old is None else self.settings.places.of(name)
            self.lowering.step(rule, path, detail)
            self.settings = replace(self.settings, **{name: value})

    def adjust(self, name: str, value: object) -> None:
        self.set(a.ADJUST_SETTING, name, value)

    def withhold(self, *names: str) -> None:
        """Removes settings that the target cannot take."""
        for name in names:
            if (value := getattr(self.settings, name)) is not None:
                is_default = value == _DEFAULTS.get(name)
                self.set(a.OMIT_IDLE_SETTING if is_default else a.WITHHOLD_SETTING, name)

    def omit(self, *names: str) -> None:
        """Removes settings that would have no effect at the target."""
        for name in names:
            self.set(a.OMIT_IDLE_SETTING, name)
