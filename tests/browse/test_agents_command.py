"""`dragoman agents`."""

import json
import os
import sys

import pytest

from dragoman.formats import tool_names
from tests.support.command import dragoman
from tests.support.recordings import lay_out


def statuses():
    return {each["name"]: each for each in json.loads(dragoman("agents", "--json").stdout)}


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """A `PATH` with no real agent on it."""
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


def test_each_agent_has_its_program_version_folder_and_count(claude, home, programs):
    claude("One"), claude("Two", number=2)
    program = programs / ("claude.cmd" if sys.platform == "win32" else "claude")
    program.write_text("#!/bin/sh\n" * (os.name == "posix") + "echo 9.1.2 Claude Code\n")
    program.chmod(0o755)
    found = statuses()
    assert list(found) == list(tool_names())
    own = found["claude-code"]
    assert (own["installed"], own["version"], own["conversations"]) == (True, "9.1.2", 2)
    assert own["folder"] == str(home / ".claude") and own["tested_version"]
    assert (found["pi"]["installed"], found["pi"]["conversations"]) == (False, 0)
    assert dragoman("agents").stdout.decode().splitlines()[1].split()[:2] == [
        "claude-code",
        "9.1.2",
    ]


def test_a_store_of_a_newer_version_is_named_here_and_by_list(home, project):
    (path,) = lay_out("pi", "plain", home, project)
    path.write_bytes(path.read_bytes().replace(b'"version":3', b'"version":99', 1))
    assert "version 99" in statuses()["pi"]["problem"]
    assert b"version 99" in dragoman("agents").stderr
    assert b"version 99" in dragoman("list").stderr
