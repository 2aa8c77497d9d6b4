"""The private folder in which `handoff` keeps each source: `handoffs/<id>/`."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Final

from dragoman.errors import InputError, RefusedError, UsageError
from dragoman.files import data_folder, make_private_folder, write_whole
from dragoman.handoffs.entry import VERSION, Entry
from dragoman.ir import json
from dragoman.wire.source import Source
from dragoman.wire.zstd import packed, unpacked

_ENTRY: Final = "entry.json"
ORIGINAL: Final = "original"


def subagent_name(number: int) -> str:
    return f"subagent-{number}"


def side_name(number: int) -> str:
    return f"side-{number}"


class Archive:
    """An entry exists once its `entry.json` does, which is written last and never changed."""

    def __init__(self) -> None:
        self.folder = data_folder() / "handoffs"

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Every entry whose ancestors are all there too, oldest first."""
        found = {
            entry.id: entry for entry in filter(None, map(_read, self.folder.glob(f"*/{_ENTRY}")))
        }
        while orphans := [
            e.id for e in found.values() if e.original.parent and e.original.parent not in found
        ]:
            for orphan in orphans:
                del found[orphan]
        return dict(sorted(found.items(), key=lambda item: item[1].time))

    def find(self, prefix: str) -> Entry:
        matches = [
            entry for entry in self.entries.values() if prefix and entry.id.startswith(prefix)
        ]
        if not matches:
            raise RefusedError(f"the archive holds no handoff {prefix!r}")
        if len(matches) > 1:
            raise UsageError(f"{len(matches)} handoffs have an id that starts with {prefix!r}")
        return matches[0]

    def ancestry(self, entry_id: str | None) -> Iterator[Entry]:
        """That entry, its parent, and so on."""
        while entry_id is not None:
            yield (entry := self.entries[entry_id])
            entry_id = entry.original.parent

    def families(self) -> dict[tuple[str, str], str]:
        """For each conversation handed off or over, by tool and id, a name for all its copies."""
        family: dict[tuple[str, str], str] = {}
        for entry in self.entries.values():
            *_, root = self.ancestry(entry.id)
            first = root.original.stored
            name = family.get((first.tool, first.id), root.id)
            for stored in (entry.original.stored, entry.product.stored):
                if stored.id:
                    family[stored.tool, stored.id] = name
        return family

    def open(self, entry_id: str, name: str) -> Source:
        return Source.open(self.folder / entry_id / f"{name}.zst")

    def read(self, entry_id: str, name: str) -> Iterator[bytes]:
        """A kept file's exact bytes, whatever they are."""
        with open(self.folder / entry_id / f"{name}.zst", "rb") as file:
            yield from unpacked(file, file.name)

    def size(self, entry: Entry) -> int:
        return sum(path.stat().st_size for path in (self.folder / entry.id).iterdir())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held by whoever changes the archive. Clears away what a killed process left."""
        from filelock import FileLock

        make_private_folder(self.folder)
        with FileLock(self.folder / "lock"):
            for path in self.folder.iterdir():
                if path.is_dir() and not (path / _ENTRY).exists():
                    shutil.rmtree(path)
            vars(self).pop("entries", None)
            yield

    def keep(self, entry_id: str, name: str, chunks: Iterable[bytes]) -> None:
        make_private_folder(self.folder / entry_id)
        write_whole(self.folder / entry_id / f"{name}.zst", packed(chunks))

    def commit(self, entry: Entry) -> None:
        write_whole(self.folder / entry.id / _ENTRY, [json.encode(entry)])

    def remove(self, entry_id: str) -> None:
        (self.folder / entry_id / _ENTRY).unlink(missing_ok=True)
        shutil.rmtree(self.folder / entry_id, ignore_errors=True)

    def prune(self, unwanted: Iterable[Entry]) -> tuple[list[Entry], list[Entry]]:
        """Remove entries. Gives those removed, and those kept because a later one rests on them."""
        chosen = {entry.id: entry for entry in unwanted}
        needed = {e.id for kept in self.entries.keys() - chosen for e in self.ancestry(kept)}
        removed = [entry for entry in chosen.values() if entry.id not in needed]
        for entry in removed:
            self.remove(entry.id)
        return removed, [entry for entry in chosen.values() if entry.id in needed]


def _read(path: Path) -> Entry | None:
    """A damaged entry costs its own return trip, not every other handoff."""
    try:
        wire = json.decode(path.read_bytes())
        version = wire.get("version") if type(wire) is dict else None
        if type(version) is int and version > VERSION:
            raise InputError(f"{path} has archive version {version}; upgrade dragoman to read it")
        entry: Entry = json.from_builtins(wire, Entry)
    except (json.JsonError, FileNotFoundError):
        return None
    return entry if entry.id == path.parent.name else None
