"""What tests must do differently on Windows."""

import os
import shutil
import stat
import subprocess
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"


def posix_only(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows has no {reason}")


def windows_only(reason):
    return pytest.mark.skipif(not IS_WINDOWS, reason=f"only Windows has {reason}")


needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def is_private(path):
    """Whether only its owner can read it. On Windows that rests on the folder's access list."""
    return IS_WINDOWS or not stat.S_IMODE(os.stat(path).st_mode) & 0o077


def install_program(folder, name, source):
    """Make a command of some Python source. On Windows it is a `.cmd` shim, as npm makes them."""
    folder.mkdir(parents=True, exist_ok=True)
    script = folder / name
    script.write_text(f"#!{sys.executable}\n{source}\n", "utf-8")
    script.chmod(0o755)
    if IS_WINDOWS:
        python = subprocess.list2cmdline([sys.executable])
        (folder / f"{name}.cmd").write_text(f'@ECHO off\n{python} "%~dp0{name}" %*\n')
