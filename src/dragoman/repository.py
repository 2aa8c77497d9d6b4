"""Finding the folders that belong to one git repository, without running git."""

from __future__ import annotations

import os
from pathlib import Path

from dragoman.files import real_folder


def checkouts_of(folder: str) -> list[str]:
    """The root of each worktree of the repository that holds `folder`; empty outside one.

    A repository at the home folder or above it, as people keep for their dotfiles, does not count:
    it would make one project of everything.
    """
    start, home = Path(real_folder(folder)), Path.home().resolve()
    root = next((each for each in (start, *start.parents) if os.path.exists(each / ".git")), None)
    if root is None or home.is_relative_to(root):
        return []
    # The layout is that of `git help gitrepository-layout`.
    git_folder = _path_in(root / ".git", prefix="gitdir: ") or root / ".git"
    common_folder = _path_in(git_folder / "commondir") or git_folder
    git_files = [_path_in(pointer) for pointer in sorted(common_folder.glob("worktrees/*/gitdir"))]
    others = [path.parent for path in (common_folder, *git_files) if path and path.name == ".git"]
    return [str(path) for path in dict.fromkeys([root, *others])]


def _path_in(file: Path, prefix: str = "") -> Path | None:
    """The path that one of git's pointer files holds, or None if there is no such file."""
    try:
        text = os.fsdecode(file.read_bytes()).rstrip("\r\n").removeprefix(prefix)
        return Path(os.path.realpath(file.parent / text))
    except (OSError, ValueError):
        return None
