"""Mishaps that need a real file system or the real OpenCode. `tests/handoff` has the others."""

import json
import os
import re
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from interop.agents.machine import Machine
from tests.support import mishaps
from tests.support.mishaps import KILLED, files_in, listed, start_handoff
from tests.support.recordings import TOOLS

pytestmark = pytest.mark.slow


def picked(machine, tool):
    """What is listed. dragoman passes over an unfinished import, so OpenCode itself is asked."""
    found = listed(tool)
    if tool == "opencode":
        assert machine.run("opencode", "session", "list")[0].count("ses_") == len(found)
    return found


def fill_the_disk(folder, target):
    """Hands off with ever more room, until it works. Runs in a mount namespace of its own."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", folder], check=True)
    machine, tool = Machine(Path(folder)), "codex" if target == "claude-code" else "claude-code"
    machine.restore(target, "plain")
    source = machine.restore(tool, "subagent")
    machine.enter(pytest.MonkeyPatch())
    before, ballast = picked(machine, target), Path(folder, "ballast")
    files = {path: data for path, data in files_in(machine.home).items() if path.suffix == ".jsonl"}
    for failures in count():
        room = int(4096 * 1.5**failures) if target == "opencode" else 4096 * failures
        with open(ballast, "wb") as file:
            disk = os.statvfs(folder)
            os.posix_fallocate(file.fileno(), 0, disk.f_bavail * disk.f_bsize - room)
        status = start_handoff(source, target)()
        ballast.unlink()
        now = picked(machine, target)
        assert before.items() <= now.items()
        assert all(path.read_bytes().startswith(data) for path, data in files.items())
        if status == 0:
            break
        assert (status in (1, 2), now) == (True, before), room
    (made,) = [told for name, told in now.items() if name not in before]
    assert (failures > 3, len(made)) == (True, 1 if target == "pi" else 2)


@pytest.mark.parametrize("target", TOOLS)
def test_a_full_disk_harms_nothing_and_leaves_no_conversation(tmp_path, target):
    script = f"import sys, {__name__} as test; test.fill_the_disk(*sys.argv[1:])"
    subprocess.run(["unshare", "-m", sys.executable, "-c", script, tmp_path, target], check=True)


def test_a_kill_at_any_step_leaves_opencode_all_or_nothing(machine, monkeypatch):
    source = machine.restore("claude-code", "subagent")
    machine.enter(monkeypatch)
    for step in count():
        status = start_handoff(source, "opencode", mishaps.kill_at(step))()
        if status != KILLED or picked(machine, "opencode"):
            break
    ((main, subagent),) = picked(machine, "opencode").values()
    assert (step > 10, main[-1], subagent[-1]) == (True, "Two lines.", "cart.py has 2 lines.")


def test_handoffs_to_opencode_at_once_make_one_conversation_each(machine, monkeypatch):
    sources = [machine.restore("claude-code", name) for name in ("plain", "tools")]
    machine.enter(monkeypatch)
    started = [start_handoff(source, "opencode") for source in sources * 2]
    assert [wait() for wait in started] == [0] * 4
    assert len(picked(machine, "opencode")) == 2


def test_a_source_still_being_written_reaches_opencode_as_far_as_it_was_whole(machine):
    source = machine.restore("claude-code", "plain")
    with mishaps.growing(next(machine.home.rglob(f"{source}.jsonl"))):
        made = machine.handoff(source, "opencode")["id"]
    numbers = re.findall(r"more (\d+)", json.dumps(machine.resume("opencode", made)))
    assert numbers == [str(number) for number in range(max(len(numbers), 1))]
