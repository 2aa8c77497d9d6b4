"""The conversations in `tests/recordings`."""

import json
import re
from pathlib import Path
from typing import NamedTuple

RECORDINGS = Path(__file__).resolve().parents[1] / "recordings"
SHOP = "/tmp/demo/shop"
TOOLS = ("claude-code", "codex", "gemini-cli", "opencode", "pi")

_FOLDERS = {
    "claude-code": ".claude",
    "codex": ".codex",
    "gemini-cli": ".gemini",
    "opencode": "exports",
    "pi": ".pi/agent",
}


class Recording(NamedTuple):
    tool: str
    scenario: str
    id: str
    path: Path
    request: dict
    """What the agent sent when it resumed, with the prompt "Please continue."."""

    def __str__(self):
        return f"{self.tool}/{self.scenario}"


def recording(tool, scenario):
    folder = RECORDINGS / tool / scenario
    resumed = json.loads((folder / "resume-request.json").read_bytes())
    mark = resumed["id"][:8] if tool == "gemini-cli" else resumed["id"]
    (path,) = [*folder.rglob(f"*{mark}.jsonl"), *folder.glob(f"{mark}.export.json")]
    return Recording(tool, scenario, resumed["id"], path, resumed["body"])


def recordings(*tools):
    return [
        recording(tool, folder.name)
        for tool in tools or TOOLS
        for folder in sorted((RECORDINGS / tool).iterdir())
    ]


def lay_out(tool, scenario, home, project):
    """Copy a recording into a home, as if made in `project`. Gives the conversations' files."""
    folder, project = RECORDINGS / tool / scenario, str(project)
    renamed = {
        "-tmp-demo-shop--": project.replace("/", "-") + "--",
        "-tmp-demo-shop/": re.sub("[^A-Za-z0-9]", "-", project) + "/",
    }
    laid = []
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name not in ("resume-request.json", "rows.json"):
            name = re.sub(
                "|".join(renamed), lambda found: renamed[found[0]], str(path.relative_to(folder))
            )
            laid.append(copy := home / _FOLDERS[tool] / name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes().replace(SHOP.encode(), project.encode()))
    if tool == "gemini-cli":
        (home / ".gemini/projects.json").write_text(json.dumps({"projects": {project: "shop"}}))
        (home / ".gemini/tmp/shop/.project_root").write_text(project)
    return laid
