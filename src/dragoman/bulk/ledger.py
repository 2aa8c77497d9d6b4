"""A note, in the output folder, of what each finished file was made from, and how."""

from __future__ import annotations

import os
import zlib
from typing import Final, TypeAlias

from dragoman.agents.lines import objects_in
from dragoman.files import PRIVATE
from dragoman.ir import json

NAME: Final = ".dragoman-done"

Stamp: TypeAlias = list[int]
"""A file's size and time of change; empty if there is no such file."""


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


class Ledger:
    """One JSON line a file, the last of which counts. Losing it costs only time."""

    def __init__(self, root: str, options: str) -> None:
        self._root, self._path, self._options = root, os.path.join(root, NAME), options
        self._entries: dict[str, json.JsonDict] = {}
        if os.path.isfile(self._path):
            with open(self._path, "rb") as file:
                self._entries = {str(entry.get("output")): entry for entry in objects_in(file)}

    def is_finished(self, output: str, input: str, input_stamp: Stamp) -> bool:
        entry = self._entry(output, input, input_stamp)
        return self._entries.get(entry["output"]) == entry

    def wrote(self, output: str, input: str) -> bool:
        """Whether the file is still as it was once made from `input`, and so may be made anew."""
        now = self._entry(output, input, [])
        then = self._entries.get(now["output"], {})
        return all(then.get(key) == now[key] for key in ("input", "output_stamp"))

    def note(self, output: str, input: str, input_stamp: Stamp) -> None:
        with open(
            self._path, "ab", opener=lambda name, flags: os.open(name, flags, PRIVATE)
        ) as file:
            # Opening a line, not closing it, keeps a torn entry from spoiling the next.
            file.write(b"\n" + json.encode(self._entry(output, input, input_stamp)))

    def _entry(self, output: str, input: str, input_stamp: Stamp) -> json.JsonDict:
        """It may be shared along with the files, so it tells no path outside the folder."""
        return {
            "output": output.removeprefix(self._root),
            "output_stamp": stamp(output),
            "input": zlib.crc32(os.fsencode(input)),
            "input_stamp": input_stamp,
            "options": self._options,
        }
