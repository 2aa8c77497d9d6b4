import json
import os

import pytest

from dragoman.cli.main import main
from tests.support.opencode import build_database
from tests.support.recordings import lay_out, recordings


@pytest.fixture
def project(home, monkeypatch):
    (folder := home / "shop").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def everything(home, project):
    """Every recording, as if made in `project`."""
    for each in recordings("claude-code", "codex", "gemini-cli", "pi"):
        lay_out(each.tool, each.scenario, home, project)
    build_database(home, project=project)


@pytest.fixture
def rows(capfd):
    """Runs a command with --json, and checks that its status says whether it found anything."""

    def run(*words):
        status = main([*words, "--json"])
        found = json.loads(capfd.readouterr().out)
        assert status == (0 if found else 1)
        return found

    return run


@pytest.fixture
def claude(home, project):
    """Writes a Claude Code conversation with these contents on the user's side."""
    from dragoman.agents.claude_code.store import folder_name

    def write(*contents, number=1, modified=None, after=(), **style):
        folder = home / ".claude/projects" / folder_name(str(project))
        folder.mkdir(parents=True, exist_ok=True)
        records = [
            {"type": "user", "cwd": str(project), "message": {"role": "user", "content": content}}
            for content in contents
        ]
        path = folder / f"{number:08}-0000-4000-8000-000000000000.jsonl"
        path.write_text("".join(json.dumps(r, **style) + "\n" for r in [*records, *after]), "utf-8")
        if modified is not None:
            os.utime(path, (modified, modified))
        return path

    return write
