"""No mishap harms a file or leaves part of a conversation. `interop` has OpenCode as target."""

import shutil
from itertools import count
from pathlib import Path

import pytest

from dragoman.handoffs.archive import Archive
from tests.support import mishaps
from tests.support.mishaps import KILLED, files_in, listed, start_handoff
from tests.support.systems import posix_only

pytestmark = pytest.mark.parametrize("target", ["claude-code", "codex", "gemini-cli", "pi"])


class Rehearsal:
    """A conversation with a sub-agent, and what its handoff makes if nothing goes wrong."""

    def __init__(self, desk, target):
        self._home, self._target = desk.home, target
        tool = "codex" if target == "claude-code" else "claude-code"
        self.source = desk.restore(tool, "subagent")
        self._before = files_in(desk.home)
        desk.hand(self.source, target)
        (self._whole,) = listed(target).values()
        self.reset()

    def reset(self):
        for path in self._home.iterdir():
            if not any(kept.is_relative_to(path) for kept in self._before):
                shutil.rmtree(path)

    def start(self, mishap=None):
        return start_handoff(self.source.id, self._target, mishap)

    def whole_copies(self):
        assert self._before.items() <= files_in(self._home).items()
        made = list(listed(self._target).values())
        assert made == [self._whole] * len(made)
        return len(made)


def test_a_kill_at_any_step_leaves_all_or_nothing_and_the_next_try_works(desk, target):
    rehearsal = Rehearsal(desk, target)
    for step in count():
        if (status := rehearsal.start(mishaps.kill_at(step))()) != KILLED:
            break
        rehearsal.whole_copies()
        desk.hand(rehearsal.source, target)
        assert rehearsal.whole_copies() == 1
        rehearsal.reset()
    assert (status, step > 10) == (0, True)


@posix_only("limit on the size of files")
def test_a_write_that_is_cut_short_leaves_nothing(desk, target):
    rehearsal = Rehearsal(desk, target)
    for size in count(0, 400):
        if (status := rehearsal.start(mishaps.files_limited_to(size))()) == 0:
            break
        assert (status, rehearsal.whole_copies(), files_in(Archive().folder)) == (2, 0, {})
    assert (size > 1000, rehearsal.whole_copies()) == (True, 1)


def test_handoffs_at_once_make_one_conversation(desk, target):
    rehearsal = Rehearsal(desk, target)
    started = [rehearsal.start() for _ in range(3)]
    assert [wait() for wait in started] == [0, 0, 0]
    assert rehearsal.whole_copies() == 1


def test_a_source_still_being_written_is_taken_as_far_as_it_was_whole(desk, tmp_path, target):
    source = desk.restore("claude-code", "plain")
    with mishaps.growing(source.path):
        made = desk.hand(source, target, cwd=str(tmp_path)).session
    (entry,) = Archive().entries
    kept = b"".join(Archive().read(entry, "original"))
    assert Path(source.path).read_bytes().startswith(kept)
    assert listed(target)[made.id] == [mishaps.said("claude-code", kept)]
    assert listed(target)[made.id][0][-1].startswith("more ")
