"""What is particular to the agents whose sessions are rows of a database."""

import shutil

import pytest

from interop.agents import scenarios
from interop.agents.machine import RESUME_PROMPT
from interop.agents.program import column
from interop.agents.scenarios import say
from tests.support import mishaps

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("tool", "when_ready"),
    [("goose", "Enter to send"), ("hermes", "/help for commands"), ("openclaw", "no tests")],
)
def test_the_printed_command_resumes_the_conversation(machine, tool, when_ready):
    command = machine.handoff(machine.restore("claude-code", "tools"), tool)["command"]
    with machine.screen("sh", "-c", command, script=[say("Carrying on.")]) as screen:
        screen.wait_for(when_ready)
        screen.submit(RESUME_PROMPT)
        screen.wait_for("Carrying on.")
    turn = next(request for request in screen.mock.requests if not request["side"])
    assert "Rounded. There are no tests." in str(turn["body"])


def test_goose_keeps_asking_before_it_runs_a_tool(machine, monkeypatch):
    goose, source = machine.program("goose"), machine.restore("claude-code", "tools")
    configure = goose.configure
    monkeypatch.setattr(goose, "configure", lambda *a: configure(*a) | {"GOOSE_MODE": "approve"})
    machine.handoff(source, "goose")
    database = machine.home / goose.store / "sessions/sessions.db"
    assert column(database, "SELECT goose_mode FROM sessions") == ["approve"]


@pytest.mark.parametrize("tool", ["goose", "hermes", "crush"])
def test_a_subagent_is_restored_with_its_session(machine, tmp_path, tool):
    program = machine.program(tool)
    original = scenarios.subagent(machine, program)
    machine.dragoman("backup", original, "-o", tmp_path / "backup")
    machine.close()
    for folder in (machine.home, *machine.project.glob(".*/")):
        shutil.rmtree(folder)
    (machine.home / "tmp").mkdir(parents=True)
    machine.dragoman("restore", tmp_path / "backup")
    with pytest.MonkeyPatch.context() as monkeypatch:
        machine.enter(monkeypatch)
        ((_, subagent),) = mishaps.listed(tool).values()
    assert scenarios.TASK in subagent[0]


def test_goose_gets_a_backup_once_although_another_conversation_has_its_id(machine, tmp_path):
    goose = machine.program("goose")
    original = scenarios.plain(machine, goose)
    machine.dragoman("backup", original, "-o", tmp_path / "backup")
    machine.close()
    shutil.rmtree(machine.home)
    (machine.home / "tmp").mkdir(parents=True)
    assert machine.start("goose", "Something else.") == original  # The day's first again.
    for _ in range(2):
        machine.dragoman("restore", tmp_path / "backup")
    _, restored = goose.conversations(machine)
    assert scenarios.FIRST_ANSWER in machine.dragoman("show", restored)
