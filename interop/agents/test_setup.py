"""After `dragoman setup`, each real agent finds another agent's conversation through our server."""

import json
import re

import pytest

HEADLESS = {
    "claude-code": (
        ["claude", "--allowedTools=mcp__dragoman", "-p"],
        {"call": "mcp__dragoman__search"},
    ),
    "codex": (
        ["codex", "exec", "--skip-git-repo-check"],
        {"call": "search", "namespace": "mcp__dragoman"},
    ),
    "gemini-cli": (["gemini", "--approval-mode", "yolo", "-p"], {"call": "mcp_dragoman_search"}),
    "opencode": (["opencode", "run"], {"call": "dragoman_search"}),
    "pi": (["pi", "-p"], {"call": "mcp__dragoman__search"}),
}
SKILL = re.compile("Move this conversation to another coding agent|handoff/SKILL.md")


@pytest.mark.parametrize(
    "tool",
    [tool if tool == "codex" else pytest.param(tool, marks=pytest.mark.slow) for tool in HEADLESS],
)
def test_setup_adds_the_server_and_the_skill_and_remove_undoes_it(machine, monkeypatch, tool):
    other = machine.restore("codex" if tool == "pi" else "pi", "tools")
    command, search = HEADLESS[tool]
    machine.program(tool)
    _keep_settings(machine, monkeypatch)
    for _ in range(2):
        machine.dragoman("setup", tool)

    script = [{"blocks": [search | {"args": {"query": "cart total"}}]}]
    _, requests = machine.run(*command, "What did we do before?", script=script)
    assert other not in json.dumps(requests[0]) and other in json.dumps(requests[-1])
    assert SKILL.search(json.dumps(requests[0]))

    machine.dragoman("setup", tool, "--remove")
    _, requests = machine.run(*command, "And now?")
    offered = json.dumps(requests[0])
    assert (
        not SKILL.search(offered) and "dragoman_" not in offered and "mcp__dragoman" not in offered
    )


def _keep_settings(machine, monkeypatch):
    """A machine writes its settings anew for each run. Here only the mock's address changes."""
    first_url = url = "http://127.0.0.1:9"
    variables = machine.environment(first_url)
    files = [
        path
        for path in machine.home.rglob("*")
        if path.is_file() and first_url.encode() in path.read_bytes()
    ]

    def environment(new_url):
        nonlocal url
        for path in files:
            path.write_text(path.read_text().replace(url, new_url))
        url = new_url
        return {name: value.replace(first_url, url) for name, value in variables.items()}

    monkeypatch.setattr(machine, "environment", environment)
