"""The conversations in `tests/recordings`."""

import atexit
import json
import os
import re
import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from dragoman.agents.table import AGENTS
from dragoman.formats import codec_for

RECORDINGS = Path(__file__).resolve().parents[1] / "recordings"
SHOP = "/tmp/demo/shop"
TOOLS = ("claude-code", "codex", "gemini-cli", "opencode", "pi")
"""The agents whose recordings all follow one script. For every agent, see `AGENTS`."""
WITH_OWN_TESTS = ("aider", "chatgpt", "claude-ai", "cursor", "vscode")
"""These have no recordings in JSON. `tests/agents/test_read_only.py` covers them."""
RECORDED_AGENTS = [name for name in AGENTS if name not in WITH_OWN_TESTS]
RECORDED = [*RECORDED_AGENTS, "opencode-2"]
"""The folders of recordings."""


def agent_of(program):
    return program.removesuffix("-2")


class Recording(NamedTuple):
    program: str
    """The name of its folder: an agent's, or that of one version of it."""
    scenario: str
    id: str
    request: dict | None
    """What the agent sent when it resumed, with the prompt "Please continue."."""

    @property
    def tool(self):
        return agent_of(self.program)

    def __str__(self):
        return f"{self.program}/{self.scenario}"

    @property
    def path(self):
        """The transcript: the agent's own file, or what its store makes of rows or of a folder."""
        folder = RECORDINGS / self.program / self.scenario
        mark = self.id[:8] if self.tool == "gemini-cli" else self.id
        files = [*folder.rglob(f"*{mark}.jsonl"), *folder.glob(f"{mark}.export.json")]
        return files[0] if len(files) == 1 else _opened(self.program, self.scenario, self.id)


@cache
def _opened(tool, scenario, id):
    """A temporary file with a stored session's transcript."""
    home, codec = Path(tempfile.mkdtemp()), codec_for(agent_of(tool))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    with mock.patch.dict(os.environ, {"HOME": str(home), "USERPROFILE": str(home)}, clear=True):
        lay_out(tool, scenario, home, SHOP)
        (session,) = codec.store().with_id(id)
        with codec.store().open(session) as source:
            (path := home / f"transcript{codec.suffix}").write_bytes(source.read())
    return path


def recording(tool, scenario):
    resumed = json.loads((RECORDINGS / tool / scenario / "resume-request.json").read_bytes())
    return Recording(tool, scenario, resumed["id"], resumed.get("body"))


def recordings(*tools):
    return [
        recording(tool, folder.name)
        for tool in tools or TOOLS
        if tool not in WITH_OWN_TESTS
        for folder in sorted((RECORDINGS / tool).iterdir())
    ]


def moved(text, project):
    """A recording's JSON, as if made in `project`.

    Within a longer string the path keeps forward slashes, since that string may be JSON itself.
    """
    whole, within = json.dumps(str(project), ensure_ascii=False), Path(project).as_posix()
    return re.sub(rf'((?<!\\)"{SHOP}")|{SHOP}', lambda found: whole if found[1] else within, text)


def lay_out(tool, scenario, home, project):
    """Copy a recording into a home, as if made in `project`. Gives the conversations' files."""
    folder, project = RECORDINGS / tool / scenario, str(project)
    absolute = os.path.abspath(project)
    renamed = {
        "--tmp-demo-shop--": "--" + re.sub(r"[/\\:]", "-", absolute.removeprefix("/")) + "--",
        "-tmp-demo-shop/": re.sub("[^A-Za-z0-9]", "-", absolute) + "/",
    }
    usual = (
        "exports" if tool == "opencode" else AGENTS[agent_of(tool)].folders[-1].removeprefix("~/")
    )
    laid = []
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name not in ("resume-request.json", "rows.json"):
            name = re.sub(
                "|".join(renamed),
                lambda found: renamed[found[0]],
                path.relative_to(folder).as_posix(),
            )
            laid.append(copy := home / usual / name.removesuffix(".sql"))
            copy.parent.mkdir(parents=True, exist_ok=True)
            data = moved(path.read_bytes().decode(errors="surrogateescape"), project)
            if path.suffix == ".sql":
                copy.unlink(missing_ok=True)
                with closing(sqlite3.connect(copy)) as db:
                    db.create_function("octet_length", 1, len, deterministic=True)  # SQLite 3.43
                    db.executescript(data)
            else:
                copy.write_bytes(data.encode(errors="surrogateescape"))
    if tool == "crush":
        projects = [{"path": project, "data_dir": str(home / usual)}]
        (home / usual / "projects.json").write_text(json.dumps({"projects": projects}))
    if tool == "gemini-cli":
        project = os.path.normcase(absolute)
        (home / ".gemini/projects.json").write_text(json.dumps({"projects": {project: "shop"}}))
        (home / ".gemini/tmp/shop/.project_root").write_text(project, "utf-8")
    return laid
