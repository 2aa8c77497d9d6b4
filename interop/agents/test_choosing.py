"""Which conversation `handoff` takes and what the archive keeps, after what real agents do."""

import json
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def says(text):
    return [{"blocks": [{"text": text}]}]


def latest_in_pi(machine):
    """What pi sends its model after a handoff without an id."""
    handed = json.loads(machine.dragoman("handoff", "--to", "pi", "--json"))
    machine.project = Path(handed["cwd"])
    return json.dumps(machine.resume("pi", handed["id"]))


def test_pi_gets_the_work_in_codex_although_claude_code_was_prompted_since(machine):
    original = machine.start("claude-code", "ask-first", says("answer-first"))
    away = machine.handoff(original, "codex")["id"]
    machine.resume("codex", away, "ask-codex", says("answer-codex"))
    refused = [{"fail": "rate-limit"}] * 3
    retry_once = ["env", "CLAUDE_CODE_MAX_RETRIES=1"]
    machine.run(
        *retry_once, "claude", "--resume", original, "-p", "again", script=refused, status=1
    )
    assert [row["id"] for row in json.loads(machine.dragoman("list", "--json"))] == [away]
    assert "answer-codex" in latest_in_pi(machine)


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli", "opencode"])
def test_replies_at_home_and_in_pi_part_the_copies(machine, agent):
    original = machine.start(agent, "ask-first", says("answer-first"))
    away = machine.handoff(original, "pi")["id"]
    machine.resume("pi", away, "ask-away", says("answer-away"))
    assert len(json.loads(machine.dragoman("list", "--json"))) == 1
    machine.resume(agent, original, "ask-home", says("answer-home"))
    assert {row["id"] for row in json.loads(machine.dragoman("list", "--json"))} == {original, away}
    machine.dragoman("handoff", "--to", "codex", status=1)


def test_pi_gets_the_conversation_that_claude_code_held_in_a_worktree(machine):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["commit", "--allow-empty", "-m", "Start"]):
        subprocess.run(["git", *identity, *words], cwd=machine.project, check=True)
    machine.start("claude-code", "ask-root", says("answer-root"))
    machine.run("claude", "-w", "fix", "-p", "ask-worktree", script=says("answer-worktree"))
    assert "answer-worktree" in latest_in_pi(machine)


def test_prune_keeps_what_claude_code_deleted_and_codex_archived(machine):
    original = machine.restore("claude-code", "tools")
    away = machine.handoff(original, "codex")
    machine.resume("codex", away["id"])
    next(machine.home.rglob(f"{original}.jsonl")).unlink()
    machine.run("codex", "archive", away["id"])
    assert not Path(away["path"]).exists()
    machine.dragoman("archive", "prune")
    assert machine.handoff(away["id"], "claude-code")["remarks"][0].startswith("Restored")


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli", "opencode"])
def test_a_copy_from_pi_does_not_count_as_edited_once_it_is_resumed(machine, agent):
    original = machine.restore("pi", "tools")
    away = machine.handoff(original, agent)["id"]
    machine.resume(agent, away)
    again = machine.handoff(original, agent)
    assert (again["id"], "moved on" in again["remarks"][1]) == (away, True)
