"""A class attribute whose module is imported on first use."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any


def deferred(entry: str) -> Any:
    """`entry` is `module:name`. A leading dot stands for the package of the declaring class."""
    return _Deferred(entry)


class _Deferred:
    def __init__(self, entry: str) -> None:
        self._module, _, self._name = entry.partition(":")

    def __set_name__(self, owner: type, name: str) -> None:
        self._package = sys.modules[owner.__module__].__package__

    def __get__(self, instance: object, owner: type) -> object:
        return getattr(import_module(self._module, self._package), self._name)
