"""Translates what AI agents say through one lossless IR, and reports what a target cannot carry.

The names in `dragoman.public` are all here. They load on first use, so that a command imports
only what it runs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from dragoman.public import *  # noqa: F403
else:

    def __getattr__(name):
        # `from dragoman import api` asks here before it looks for the submodule.
        from importlib.machinery import PathFinder

        if PathFinder.find_spec(name, __path__) is not None:  # noqa: F405
            return import_module(f"dragoman.{name}")
        public = import_module("dragoman.public")
        if name != "__all__" and name not in public.__all__:
            raise AttributeError(f"module 'dragoman' has no attribute {name!r}")
        value = globals()[name] = getattr(public, name)
        return value

    def __dir__():
        return [*import_module("dragoman.public").__all__, "__version__"]
