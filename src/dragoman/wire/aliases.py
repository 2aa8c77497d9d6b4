"""A shape whose keys each have a second spelling, in any mixture."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any, Final, Generic, TypeAlias

from dragoman.ir.json import Json
from dragoman.ir.place import Place
from dragoman.wire.shape import Shape, Table, V

_HINT: Final = "aliases "
_MIXTURES_KEPT: Final = 64

_Keys: TypeAlias = "list[tuple[str, str, str, _Keys]]"
"""Each key that has an alias or leads to one: both spellings, its path, and the keys below it."""


def _aliases_in(wire: Json, keys: _Keys) -> list[str]:
    used: list[str] = []
    for key, alias, path, inner in keys if type(wire) is dict else ():
        if alias in wire and key not in wire:
            used += path, *_aliases_in(wire[alias], inner)
        elif inner and key in wire:
            used += _aliases_in(wire[key], inner)
    return used


class Aliased(Generic[V]):
    """Each mixture that turns up gets a shape of its own, named in the layout of what it lifts."""

    def __init__(self, usual: Shape[V], alias: Callable[[str], str]) -> None:
        self.usual, self._alias = usual, alias
        self._mixture = lru_cache(_MIXTURES_KEPT)(self._new_mixture)

    @cached_property
    def lift(self) -> Callable[..., V | None]:
        return self.usual.lift_or(self.lift_any)

    def lift_any(self, wire: Json, *place: Place) -> V | None:
        used = " ".join(_aliases_in(wire, self._keys))
        return (self._mixture(_HINT + used) if used else self.usual).lift(wire, *place)

    def lower(self, value: V) -> Json:
        layout = value.extensions.layout
        if layout and layout[0].startswith(_HINT) and value.extensions.origin == self.usual.origin:
            return self._mixture(layout[0]).lower(value)
        return self.usual.lower(value)

    @cached_property
    def _keys(self) -> _Keys:
        return self._keys_of(self.usual.table, "")

    def _keys_of(self, table: Table, path: str) -> _Keys:
        keys: _Keys = []
        for key, entry in table.items():
            inner = self._keys_of(entry, f"{path}{key}/") if isinstance(entry, Mapping) else []
            if inner or self._alias(key) != key:
                keys.append((key, self._alias(key), path + key, inner))
        return keys

    def _new_mixture(self, hint: str) -> Shape[V]:
        usual = self.usual
        table = self._respelled(usual.table, set(hint.split()), "")
        return Shape(usual.kind, usual.origin, table, fixed=usual.fixed, hint=hint)

    def _respelled(self, table: Table, used: set[str], path: str) -> Table:
        respelled: dict[str, Any] = {}
        for key, entry in table.items():
            if isinstance(entry, Mapping):
                entry = self._respelled(entry, used, f"{path}{key}/")
            respelled[self._alias(key) if path + key in used else key] = entry
        return respelled
