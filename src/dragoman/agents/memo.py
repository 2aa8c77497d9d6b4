"""What an earlier listing learnt of each conversation, kept until the conversation changes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Final

from msgspec.structs import replace

import dragoman
from dragoman.agents.home import SessionRef
from dragoman.files import make_private_folder, write_whole
from dragoman.ir import json
from dragoman.ir.extensions import Frozen

WORTH_KEEPING: Final = 200
"""Fewer conversations than this are read in a moment, and nothing is stored for them."""

PROMPT_LENGTH: Final = 500


class Glance(Frozen, frozen=True, array_like=True):
    """A conversation's folder, the name that it was given, and the person's first words."""

    cwd: str | None = None
    name: str | None = None
    prompt: str | None = None
    is_main: bool = True
    is_fork: bool = False


_Known = dict[str, tuple[float, Glance]]
_FILE: Final = json.TypedDecoder[tuple[str, _Known]](tuple[str, _Known])


class Memo:
    """Only a cache: it may be missing, damaged, unwritable or from another release."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._earlier: _Known = {}
        self._seen: _Known = {}
        with suppress(OSError, json.JsonError):
            release, known = _FILE.decode(path.read_bytes())
            self._earlier = known if release == dragoman.__version__ else {}

    def recall(self, stored: SessionRef, look: Callable[[SessionRef], Glance]) -> Glance:
        key = stored.path + stored.id  # A database holds many.
        known = self._earlier.get(key)
        if known is None or known[0] != stored.modified:
            glance = look(stored)
            if glance.prompt is not None and len(glance.prompt) > PROMPT_LENGTH:
                glance = replace(glance, prompt=glance.prompt[:PROMPT_LENGTH])
            known = (stored.modified, glance)
        self._seen[key] = known
        return known[1]

    def save(self) -> None:
        """Keep what was recalled, and forget the rest. For after a listing of everything."""
        if self._seen != self._earlier and (self._earlier or len(self._seen) >= WORTH_KEEPING):
            with suppress(OSError):
                make_private_folder(self._path.parent)
                write_whole(
                    self._path, [json.encode((dragoman.__version__, self._seen))], overwrite=True
                )
