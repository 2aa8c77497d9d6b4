import subprocess

import pytest

from dragoman.repository import checkouts_of
from tests.support.systems import needs_git

pytestmark = needs_git


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *map(str, words)], cwd=folder, check=True)


@pytest.fixture
def root(home, tmp_path):
    (root := tmp_path / "shop").mkdir()
    git(root, "init", "-q")
    git(root, "commit", "-q", "--allow-empty", "-m", "Start")
    return root


def test_every_checkout_is_found_from_any_folder_of_any_of_them(root, tmp_path):
    checkouts = [root, root / ".claude/worktrees/fix", tmp_path / "sibling"]
    for path in checkouts[1:]:
        git(root, "worktree", "add", "-q", path)
    (root / "src").mkdir()
    for start in (*checkouts, root / "src"):
        assert sorted(checkouts_of(str(start))) == sorted(map(str, checkouts))


def test_a_repository_inside_another_stands_alone(root):
    git(root, "init", "-q", "vendored")
    assert checkouts_of(str(root / "vendored")) == [str(root / "vendored")]


def test_a_home_folder_under_git_is_no_project(home):
    git(home, "init", "-q")
    (home / "notes").mkdir()
    assert checkouts_of(str(home / "notes")) == []
