"""A file in the output folder that records from what, and how, each output was made."""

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


def file_stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


class Journal:
    """One JSON line a conversion; the last for an output counts. Losing it costs only time."""

    def __init__(self, root: str, options: str) -> None:
        self._root, self._path, self._options = root, os.path.join(root, NAME), options
        self._entries: dict[str, json.JsonDict] = {}
        if os.path.isfile(self._path):
            with open(self._path, "rb") as file:
                self._entries = {str(entry.get("output")): entry for entry in objects_in(file)}

    def is_finished(self, output: str, input: str, input_stamp: Stamp) -> bool:
        """Whether `output` was made with these options, and neither file has changed since."""
        entry = self._entry(output, input, input_stamp)
        return self._entries.get(entry["output"]) == entry

    def is_own_output(self, output: str, input: str) -> bool:
        """Whether `output` was made from `input` and not edited since, so it may be replaced."""
        now = self._entry(output, input, [])
        then = self._entries.get(now["output"], {})
        return all(then.get(key) == now[key] for key in ("input", "output_stamp"))

    def record(self, output: str, input: str, input_stamp: Stamp) -> None:
        with open(
            self._path, "ab", opener=lambda name, flags: os.open(name, flags, PRIVATE)
        ) as file:
            # The line break comes first, so that a torn entry does not spoil the next.
            file.write(b"\n" + json.encode(self._entry(output, input, input_stamp)))

    def _entry(self, output: str, input: str, input_stamp: Stamp) -> json.JsonDict:
        """The journal may be shared with the outputs, so it names no path outside their folder."""
        return {
            "output": output.removeprefix(self._root),
            "output_stamp": file_stamp(output),
            "input": zlib.crc32(os.fsencode(input)),
            "input_stamp": input_stamp,
            "options": self._options,
        }
