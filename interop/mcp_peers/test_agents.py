"""Each real coding agent as the bridge's client. The mock model calls the server's tools."""

import contextlib
import json
import tempfile
from pathlib import Path

import pytest

from interop.agents.machine import Machine
from interop.mcp_stdio.tours import BRIDGE, case, fixture_server
from tests.mcp.listening import listening
from tests.mcp.official import MODERN, REVISIONS

OLDEST = REVISIONS[0]
PROMPT = "Use the tools."


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _claude(machine, entry):
    servers = {"mcpServers": {"far": entry | {"type": "http" if "url" in entry else "stdio"}}}
    return ["claude", f"--mcp-config={json.dumps(servers)}", "--allowedTools=mcp__far", "-p"]


def _codex(machine, entry):
    settings = entry | {"required": True, "default_tools_approval_mode": "approve"}
    lines = [f"mcp_servers.far.{key} = {json.dumps(value)}" for key, value in settings.items()]
    _write(machine.project / ".codex/config.toml", "\n".join(lines))
    return ["codex", "exec", "--skip-git-repo-check"]


def _gemini(machine, entry):
    _write(machine.project / ".gemini/settings.json", json.dumps({"mcpServers": {"far": entry}}))
    return ["gemini", "--approval-mode", "yolo", "-p"]


def _opencode(machine, entry):
    if "url" in entry:
        entry = entry | {"type": "remote"}
    else:
        entry = {"type": "local", "command": [entry["command"], *entry["args"]]}
    _write(machine.project / "opencode.json", json.dumps({"mcp": {"far": entry}}))
    return ["opencode", "run"]


def _pi(machine, entry):
    servers = {"mcpServers": {"far": entry | {"exposure": "direct"}}}
    _write(machine.home / ".pi/agent/mcp.json", json.dumps(servers))
    return ["pi", "-p"]


AGENTS = {
    "claude-code": (_claude, lambda tool: {"call": f"mcp__far__{tool}"}),
    "codex": (_codex, lambda tool: {"call": tool, "namespace": "mcp__far"}),
    "gemini-cli": (_gemini, lambda tool: {"call": f"mcp_far_{tool}"}),
    "opencode": (_opencode, lambda tool: {"call": f"far_{tool}"}),
    "pi": (_pi, lambda tool: {"call": f"mcp__far__{tool}"}),
}
"""How each is told of a server and started, and how its model names one of the server's tools."""


@pytest.mark.parametrize(
    ("agent", "server", "way"),
    [
        case(agent, server, way, quick=(agent, server, way) == ("claude-code", OLDEST, "stdio"))
        for agent in AGENTS
        for server in (OLDEST, MODERN)
        for way in ("stdio", "http")
    ],
)
def test_an_agent_calls_tools(agent, server, way):
    set_up, naming = AGENTS[agent]
    calls = {"echo": {"text": "bonjour"}, "rich": {}}
    script = [{"blocks": [naming(n) | {"id": f"call_{n}", "args": calls[n]}]} for n in calls]
    far = ["--", *map(str, fixture_server(server))]
    with contextlib.ExitStack() as stack:
        machine = Machine(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        entry = {"command": BRIDGE[0], "args": [*BRIDGE[1:], *far]}
        if way == "http":
            entry = {"url": stack.enter_context(listening(*BRIDGE, "--listen", "{port}", *far)).url}
        _, requests = machine.run(*set_up(machine, entry), PROMPT, script=script)
    asked, echoed, enriched = (json.dumps(each, ensure_ascii=False) for each in requests[-3:])
    assert "bonjour" not in asked
    assert echoed.count("bonjour") > 1
    assert "[1,2]" in enriched or server != MODERN
