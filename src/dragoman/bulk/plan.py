"""Which files there are to convert, and where each one goes."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from dragoman.agents.store import SessionRef
from dragoman.bulk.job import Job
from dragoman.errors import InputError, UsageError
from dragoman.files import folded_name

SUFFIXES: Final = (".jsonl.zst", ".jsonl", ".ndjson", ".json")


def plan(inputs: Sequence[str | os.PathLike[str]], root: str, suffix: str) -> list[Job]:
    """A job for each input file, with its output below `root`.

    The files of a single folder go directly below `root`. Of several folders, each keeps its name.
    Files that differ only in their suffix keep it, ahead of the new `suffix`.
    """
    found: dict[str, tuple[str, bool]] = {}
    for path in map(os.path.abspath, inputs):
        if os.path.realpath(path) == os.path.realpath(root):
            raise UsageError(f"{path} is an input; name another folder for the output")
        if not os.path.exists(path):
            raise InputError(f"cannot read {path}: No such file or directory")
        base = path if len(inputs) == 1 and os.path.isdir(path) else os.path.dirname(path)
        for file, is_sidecar in files_at(path, root):
            found[file] = (os.path.join(root, os.path.relpath(file, base)), is_sidecar)
    stems = Counter(_stem(name) for name, _ in found.values())
    jobs = [
        Job(file, (name if stems[_stem(name)] > 1 else _stem(name)) + suffix, is_sidecar)
        for file, (name, is_sidecar) in found.items()
    ]
    _refuse_clashes(jobs)
    return jobs


def session_job(session: SessionRef, root: str, suffix: str) -> Job:
    """The job for a session in an agent's store. Its output goes into a folder for that agent."""
    name = re.sub(r"[^\w-]", "_", session.id) + suffix
    return Job(
        f"{session.tool} {session.id}", os.path.join(root, session.tool, name), session=session
    )


def _stem(path: str) -> str:
    return next((path[: -len(end)] for end in SUFFIXES if path.lower().endswith(end)), path)


def files_at(path: str, excluded: str | None = None) -> Iterable[tuple[str, bool]]:
    """A file itself, or the JSON files below a folder, each with whether it `is_sidecar`."""
    if not os.path.isdir(path):
        return [(path, False)]
    return _files(path, excluded and os.path.realpath(excluded))


def _files(
    folder: str, excluded: str | None, is_sidecar: bool = False
) -> Iterator[tuple[str, bool]]:
    """Follows no link to a folder. An unreadable folder is given as a file, so its job fails."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder, False
        return
    files = [e.path for e in entries if e.name.lower().endswith(SUFFIXES) and e.is_file()]
    yield from ((file, is_sidecar) for file in files)
    stems = set(map(_stem, files))
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if is_folder and os.path.realpath(entry.path) != excluded:
            yield from _files(entry.path, excluded, is_sidecar or entry.path in stems)


def _refuse_clashes(jobs: list[Job]) -> None:
    """Refuses a plan in which two jobs share an output, or an output is an input."""
    input_by_output: dict[str, str] = {}
    for job in jobs:
        if (other := input_by_output.setdefault(_name_on_disk(job.output), job.input)) != job.input:
            raise UsageError(f"{other} and {job.input} would both become {job.output}")
    outputs = {_identity(job.output) for job in jobs} - {None}
    for job in jobs if outputs else ():
        if _identity(job.input) in outputs:
            raise UsageError(f"{job.input} is an input, which is never changed")


def _name_on_disk(path: str) -> str:
    """Windows and macOS usually take names that differ only in case for the same."""
    return folded_name(path) if sys.platform in ("win32", "darwin") else path


def _identity(path: str) -> tuple[int, int] | None:
    """What two paths to the same file have in common."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
