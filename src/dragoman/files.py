"""Writing files that appear whole or not at all."""

from __future__ import annotations

import os
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from dragoman.errors import RefusedError

PRIVATE = 0o600

_MOVE_ATTEMPTS = 20
_MOVE_PAUSE_SECONDS = 0.1


def data_folder() -> Path:
    """Where dragoman keeps its own data."""
    from platformdirs import user_data_dir  # It is slow to import, and a conversion needs none.

    return Path(
        os.environ.get("DRAGOMAN_HOME") or user_data_dir("dragoman", appauthor=False)
    ).absolute()


def config_folder() -> Path:
    """Where the user keeps settings for dragoman."""
    from platformdirs import user_config_dir

    return Path(
        os.environ.get("DRAGOMAN_HOME") or user_config_dir("dragoman", appauthor=False)
    ).absolute()


def make_private_folder(path: Path) -> None:
    """Make the folder and its missing parents, each for its owner alone."""
    for folder in (*reversed(path.parents), path):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)


def is_same_file(one: str | None, other: str) -> bool:
    """Whether two paths name one file or folder, even if that does not exist."""
    try:
        return one is not None and (one == other or os.path.samefile(one, other))
    except (OSError, ValueError):
        return False


def real_folder(path: str | os.PathLike[str]) -> str:
    """The folder's path as a program that runs in it would give it, however it was typed.

    On macOS, a name in another case or Unicode form opens the same folder, but `realpath` keeps it.
    """
    real = os.path.realpath(path)
    return str(spelled_as_on_disk(Path(real))) if sys.platform == "darwin" else real


def spelled_as_on_disk(path: Path) -> Path:
    """An absolute path, with each name that exists spelled as its folder lists it."""
    if not path.name:
        return path
    parent = spelled_as_on_disk(path.parent)
    with suppress(OSError):
        names = os.listdir(parent)
        if path.name not in names and os.path.exists(path):
            same = (name for name in names if folded_name(name) == folded_name(path.name))
            return parent / next(same, path.name)
    return parent / path.name


def folded_name(name: str) -> str:
    """What the names have in common that macOS, or Windows, takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def move(source: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    """`os.replace`. On Windows it waits a little for a virus scanner to close either file."""
    for _ in range(_MOVE_ATTEMPTS if sys.platform == "win32" else 0):
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(_MOVE_PAUSE_SECONDS)
    return os.replace(source, target)


def chunks_of(path: Path) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            yield chunk


def in_blocks(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """The same bytes in pieces of one size, but for the last."""
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        while len(pending) >= size:
            yield bytes(pending[:size])
            del pending[:size]
    if pending:
        yield bytes(pending)


def stays_within_its_folder(name: str) -> bool:
    """Whether a relative path from a file that anyone may have written is safe to join."""
    path = PureWindowsPath(name)  # It knows both kinds of slash.
    return bool(path.parts) and not path.anchor and ".." not in path.parts and "\0" not in name


def mode_of(path: str | None) -> int:
    """The mode for a copy of the file at `path`: no more readable than it, nor than a pipe."""
    return PRIVATE if path is None else os.stat(path).st_mode & 0o666 | PRIVATE


def write_whole(
    path: str | os.PathLike[str],
    chunks: Iterable[bytes],
    mode: int = PRIVATE,
    *,
    overwrite: bool = False,
) -> None:
    """Write beside `path` under a name that no tool lists, then move the file into place."""
    path = os.fspath(path)
    if not overwrite and os.path.lexists(path):
        raise RefusedError(f"{path} exists already")
    partial = os.path.join(os.path.dirname(path), f".dragoman-{os.urandom(8).hex()}.partial")
    try:
        with open(
            partial, "xb", 1 << 20, opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        move(partial, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError) and error.filename in (partial, None):
            error.filename = path
        raise
