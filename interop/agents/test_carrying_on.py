"""What the next model must know, as real agents write it and then send it."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from interop.agents.program import call
from tests.support.history import events_of_request

pytestmark = pytest.mark.slow

ORDER = "Drop the orders table."
INPUTS = Path(__file__).parents[2] / "tests/agents/inputs"


def reply(*blocks):
    return {"blocks": list(blocks)}


def latest(machine, tool):
    return machine.program(tool).conversations(machine)[-1]


def plan_on_screen(machine, *command, ready):
    with machine.screen(*command, script=[{"blocks": [{"text": "Planned."}]}]) as screen:
        screen.wait_for(ready)
        screen.submit("/plan")
        screen.submit(ORDER)
        screen.wait_for("Planned.")
        screen.wait_until_still()


RESTRICTED = {
    "claude-code plan": lambda m: m.run("claude", "--permission-mode", "plan", "-p", ORDER),
    "codex plan": lambda m: plan_on_screen(m, "codex", "--no-daemon", ready="Codex"),
    "codex read-only": lambda m: m.run(
        "codex", "exec", "--skip-git-repo-check", "-s", "read-only", ORDER
    ),
    "gemini-cli plan (typed)": lambda m: plan_on_screen(m, "gemini", ready="Type your message"),
    "gemini-cli plan (denied)": lambda m: m.run(
        *("gemini", "--approval-mode", "plan", "-p", ORDER),
        script=[reply(call("write_file", file_path="drop.sql", content="x"))],
    ),
    "opencode plan": lambda m: m.run("opencode", "run", "--agent", "plan", ORDER),
    "pi read-only": lambda m: m.run("pi", "--tools", "read,grep,find,ls", "-p", ORDER),
}
TARGETS = ["pi", "claude-code", "gemini-cli", "opencode", "pi", "pi", "codex"]


@pytest.mark.parametrize(("case", "target"), list(zip(RESTRICTED, TARGETS, strict=True)))
def test_plan_and_read_only_modes_reach_the_model_and_the_user(machine, case, target):
    source, mode, *_ = case.split()
    RESTRICTED[case](machine)
    handed = machine.handoff(latest(machine, source), target)
    assert f"was in {mode} mode" in json.dumps(machine.resume(target, handed["id"]))
    assert f"was in {mode} mode" in " ".join(handed["remarks"])


@pytest.mark.parametrize("parallel", [False, True])
def test_a_command_keeps_the_folder_that_claude_code_ran_it_in(machine, parallel):
    (machine.project / "sub").mkdir()
    calls = [call("Bash", command=text) for text in ("ls", "cd sub", "echo hi > notes.txt")]
    script = [reply(*calls)] if parallel else [reply(each) for each in calls]
    handed = machine.handoff(machine.start("claude-code", "Take notes.", script), "codex")
    assert (machine.project / "sub/notes.txt").exists()
    sent = machine.resume("codex", handed["id"])["input"]
    calls = [json.loads(item["arguments"]) for item in sent if item["type"] == "function_call"]
    assert [each.get("workdir") for each in calls] == [None, None, str(machine.project / "sub")]


@pytest.mark.parametrize("target", ["pi", "claude-code"])
def test_the_model_is_told_of_a_move(machine, target):
    original, old = machine.restore("claude-code", "tools"), machine.project
    machine.project = old.with_name("worktree")
    machine.project.mkdir()
    handed = machine.handoff(original, target, "--cwd", machine.project)
    assert f"{old} to {machine.project}" in json.dumps(machine.resume(target, handed["id"]))


def test_a_turn_that_gemini_cli_dropped_reaches_pi_and_comes_back(machine):
    away = machine.handoff(INPUTS / "gemini-esc.jsonl", "pi")["id"]
    there = machine.resume("pi", away)
    back = machine.resume("gemini-cli", machine.handoff(away, "gemini-cli")["id"])
    for request in (there, back):
        calls = [event.text for event in events_of_request(request) if event.kind == "call"]
        assert ["tax.py" in calls[0], "echo migrated" in calls[1], len(calls)] == [True, True, 2]


def test_an_mcp_call_takes_the_name_under_which_gemini_cli_offers_the_tool(machine):
    server = machine.home / "jira.py"
    server.write_text(
        "from dragoman.mcp import Server\n"
        "server = Server('jira')\n"
        "@server.tool\n"
        "def get_issue() -> str: return 'open'\n"
        "server.run()\n"
    )
    settings = machine.project / ".gemini/settings.json"
    settings.parent.mkdir()
    jira = {"command": sys.executable, "args": [str(server)]}
    settings.write_text(json.dumps({"mcpServers": {"jira": jira}}))
    script = [reply(call("mcp__jira__get_issue"))]
    machine.run(
        "claude", "--mcp-config", settings, "--allowedTools=mcp__jira", "-p", "Look.", script=script
    )
    handed = machine.handoff(latest(machine, "claude-code"), "gemini-cli")
    request = machine.resume("gemini-cli", handed["id"])
    history = json.dumps(request["contents"])
    assert '"mcp_jira_get_issue"' in json.dumps(request["tools"])
    assert '"mcp_jira_get_issue"' in history
    assert "mcp__jira" not in history
    assert "not available" not in history


def test_claude_codes_task_list_survives_a_trip(machine):
    def claude(*words, script):
        command = ("env", "CLAUDE_CODE_ENABLE_TASKS=1", "CLAUDE_CODE_ENABLE_TODO_TOOLS=1", "claude")
        return machine.run(*command, *words, script=script)[1][-1]

    tasks = [call("TaskCreate", subject=name, description=name) for name in ("Pack", "Ship")]
    claude("-p", "Plan it.", script=[reply(task) for task in tasks])
    away = machine.handoff(latest(machine, "claude-code"), "pi")["id"]
    assert "[pending] Ship" in json.dumps(machine.resume("pi", away))
    back = machine.handoff(away, "claude-code")["id"]
    script = [reply(call("TaskUpdate", taskId="1", status="completed")), reply(call("TaskList"))]
    sent = events_of_request(claude("--resume", back, "-p", "Go on.", script=script))
    listed = [event.text for event in sent if event.kind == "result"][-1]
    assert "#1 [completed] Pack\n#2 [pending] Ship" in listed


@pytest.mark.parametrize("is_named", [True, False])
def test_codex_resumes_under_a_profile_with_its_own_provider(machine, is_named):
    def under_profile(*words):
        # The profile names the mock, whose address is known only once that runs.
        profile = "sed s/mock/corp/g $CODEX_HOME/config.toml > $CODEX_HOME/work.config.toml"
        words = ("codex", "--profile", "work", "exec", "--skip-git-repo-check", *words)
        machine.program("codex")
        return machine.run("sh", "-c", f"{profile} && {shlex.join(words)}")[1][0]

    under_profile("Hello.")
    naming = ("--profile", "work") if is_named else ()
    handed = machine.handoff(machine.restore("pi", "tools"), "codex", *naming)
    assert handed["command"] == f"codex resume {handed['id']} --profile work"
    assert "cart total" in json.dumps(under_profile("resume", handed["id"], "Go on."))


def test_gemini_cli_finds_a_copy_from_within_its_sandbox(machine):
    gemini = ("env", "SANDBOX=sandbox-exec", "gemini")
    machine.run(*gemini, "-p", "In the sandbox.")
    assert "In the sandbox." in machine.dragoman("list")
    handed = machine.handoff(machine.restore("pi", "tools"), "gemini-cli")
    _, requests = machine.run(*gemini, "--resume", handed["id"], "-p", "Go on.")
    assert "cart total" in json.dumps(requests[0])
