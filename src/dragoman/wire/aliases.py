"""A shape whose keys each have a second spelling, in any mixture."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, Final, Generic

from dragoman.ir.json import Json
from dragoman.ir.place import Place
from dragoman.wire.shape import Shape, Table, V

_HINT: Final = "aliases "
_MIXTURES_KEPT: Final = 64


class Aliased(Generic[V]):
    """Each mixture that turns up gets a shape of its own, named in the layout of what it lifts."""

    def __init__(self, usual: Shape[V], alias: Callable[[str], str]) -> None:
        self.usual, self._alias = usual, alias
        self._mixture = lru_cache(_MIXTURES_KEPT)(self._new_mixture)

    @cached_property
    def lift(self) -> Callable[..., V | None]:
        return self.usual.lift_or(self.lift_any)

    def lift_any(self, wire: Json, *place: Place) -> V | None:
        used = " ".join(self._aliases_in(wire, self.usual.table, ""))
        return (self._mixture(_HINT + used) if used else self.usual).lift(wire, *place)

    def lower(self, value: V) -> Json:
        layout = value.extensions.layout
        if layout and layout[0].startswith(_HINT) and value.extensions.origin == self.usual.origin:
            return self._mixture(layout[0]).lower(value)
        return self.usual.lower(value)

    def _aliases_in(self, wire: Json, table: Table, path: str) -> Iterator[str]:
        if type(wire) is dict:
            for key, entry in table.items():
                spelled = key if key in wire else self._alias(key)
                if spelled != key and spelled in wire:
                    yield path + key
                if isinstance(entry, Mapping):
                    yield from self._aliases_in(wire.get(spelled), entry, f"{path}{key}/")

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
