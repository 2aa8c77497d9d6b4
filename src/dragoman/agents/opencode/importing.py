"""Adding a session whole or not at all, although `opencode import` writes row by row.

A supervisor in a process group of its own finishes the import or undoes it. Until then the export
lies beside the database, and marks its session as unfinished. If even the supervisor is killed,
the next import finishes that session first, which is safe since an import skips what is there.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from dragoman.agents.opencode import program
from dragoman.errors import RefusedError
from dragoman.files import make_private_folder, write_whole

_PREFIX: Final = ".dragoman-"
_SUFFIX: Final = ".importing"
_SUPERVISOR: Final = str(Path(__file__).with_name("supervisor.py"))
_REASON_LENGTH: Final = 400


def unfinished(folder: Path) -> dict[str, Path]:
    """The exports whose import has not ended, by their sessions' ids."""
    return {path.stem.removeprefix(_PREFIX): path for path in folder.glob(f"{_PREFIX}*{_SUFFIX}")}


def import_session(
    folder: Path,
    session_id: str,
    chunks: Iterable[bytes],
    cwd: str,
    folder_of: Callable[[str], str | None],
) -> None:
    """`folder_of` gives the working folder of a session that is in the database, or else None."""
    opencode = program.find()
    make_private_folder(folder)
    with _locked(folder) as lock:
        for stale_id, stale in unfinished(folder).items() if lock else ():
            if (stale_cwd := folder_of(stale_id)) is None:
                stale.unlink()
            elif os.path.isdir(stale_cwd):
                _supervised(stale_cwd, lock, opencode, str(stale))
        if folder_of(session_id) is not None:
            raise RefusedError(f"OpenCode has a session {session_id} already")
        export = folder / f"{_PREFIX}{session_id}{_SUFFIX}"
        write_whole(export, chunks)
        failure = _supervised(cwd, lock, opencode, str(export), session_id)
        if failure is None:
            return
        if folder_of(session_id) is None:
            export.unlink(missing_ok=True)
        else:
            failure += f"; remove what it left with `opencode session delete {session_id}`"
        raise RefusedError(f"`opencode import` failed: {failure}")


@contextmanager
def _locked(folder: Path) -> Iterator[tuple[int, ...]]:
    """One import at a time. Gives the descriptors that hold the lock; Windows has none."""
    if sys.platform == "win32":
        yield ()
    else:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield (descriptor,)
        finally:
            os.close(descriptor)


def _supervised(cwd: str, lock: tuple[int, ...], *arguments: str) -> str | None:
    """Why the import failed, if it did."""
    # Not `subprocess.run`, which kills its child on an interrupt.
    supervisor = subprocess.Popen(
        [sys.executable, "-I", "-S", _SUPERVISOR, *arguments],
        cwd=cwd,
        env=program.environment(cwd),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=lock,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    output = supervisor.communicate()[0].decode(errors="replace")
    if supervisor.returncode == 0:
        return None
    words = re.sub(r"\x1b\[[\d;]*m", "", output).split()
    return " ".join(words)[:_REASON_LENGTH] or "it gave no reason"
