"""What only OpenCode needs: an import that is whole or absent, and a model to resume with."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from interop.agents.program import column
from interop.agents.scenarios import say
from tests.support.history import assert_carried, events_of_request
from tests.support.opencode import database_in
from tests.support.recordings import recording

TURNS = 1500


def handed(machine, path):
    return machine.handoff(path, "opencode", "--cwd", machine.project)["id"]


def count(machine, table):
    with contextlib.closing(
        sqlite3.connect(f"file:{database_in(machine.home)}?mode=ro", uri=True)
    ) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while True:
        with contextlib.suppress(sqlite3.OperationalError):
            if condition():
                return
        assert time.monotonic() < deadline
        time.sleep(0.01)


def long_export(machine):
    document = json.loads(recording("opencode", "plain").path.read_bytes())
    prompt = document["messages"][0]
    document["messages"] = [
        {
            "info": prompt["info"] | {"id": f"msg_{turn:05}"},
            "parts": [prompt["parts"][0] | {"id": f"prt_{turn:05}", "text": f"Turn {turn}"}],
        }
        for turn in range(TURNS)
    ]
    path = machine.home / "long.json"
    path.write_text(json.dumps(document))
    return path


def importing(machine):
    """A handoff that has imported its first message."""
    words = ["handoff", long_export(machine), "--to", "opencode", "--cwd", machine.project]
    child = subprocess.Popen(
        [sys.executable, "-m", "dragoman", *words],
        cwd=machine.project,
        env=machine.environment(),
        start_new_session=True,
    )
    wait_until(lambda: count(machine, "message"))
    return child


def test_reasoning_from_elsewhere_is_not_sent_in_any_form(machine):
    recorded = recording("claude-code", "thinking")
    blocks = [b for m in recorded.request["messages"] for b in m["content"] if type(b) is dict]
    thoughts = [block["thinking"] for block in blocks if block.get("thinking")]
    sent = json.dumps(machine.resume("opencode", handed(machine, recorded.path))["messages"])
    assert thoughts
    assert not [each for each in (*thoughts, '"signature"') if each in sent]


@pytest.mark.slow
def test_the_screen_shows_reasoning_and_calls(machine):
    session = handed(machine, recording("claude-code", "tools").path)
    assert session in machine.run("opencode", "session", "list")[0]
    with machine.screen("opencode", "--session", session) as screen:
        shown = screen.wait_for("no tests ✗")
    assert "Thought" in shown
    assert "[dragoman]" not in shown


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["tools", "openai-responses", "compaction"])
def test_a_copy_beside_its_original_sends_the_same_history(machine, scenario):
    original = machine.restore("opencode", scenario)
    elsewhere = machine.home / "elsewhere"
    elsewhere.mkdir()
    copy = machine.handoff(original, "opencode", "--cwd", elsewhere)["id"]
    expected = events_of_request(machine.resume("opencode", original))
    machine.project = elsewhere
    assert copy != original
    assert events_of_request(machine.resume("opencode", copy)) == expected


@pytest.mark.slow
def test_it_resumes_where_no_model_is_configured(machine, monkeypatch):
    configure = machine.environment

    def without_model(*url):
        env = configure(*url)
        path = machine.home / ".config/opencode/opencode.json"
        settings = json.loads(path.read_text())
        del settings["model"]
        path.write_text(json.dumps(settings))
        return env

    monkeypatch.setattr(machine, "environment", without_model)
    recorded = recording("claude-code", "plain")
    sent = events_of_request(machine.resume("opencode", handed(machine, recorded.path)))
    assert_carried(events_of_request(recorded.request)[:-1], sent)


@pytest.mark.slow
def test_a_refused_import_leaves_nothing(machine):
    document = json.loads(recording("opencode", "tools").path.read_bytes())
    del document["messages"][-1]["info"]["cost"]
    path = machine.home / "refused.json"
    path.write_text(json.dumps(document))
    machine.dragoman("handoff", path, "--to", "opencode", "--cwd", machine.project, status=1)
    assert (count(machine, "session"), count(machine, "message")) == (0, 0)
    assert not list(database_in(machine.home).parent.glob(".dragoman*"))


@pytest.mark.slow
def test_an_import_outlives_a_killed_handoff(machine):
    child = importing(machine)
    os.killpg(child.pid, signal.SIGKILL)
    assert child.wait() == -signal.SIGKILL
    wait_until(lambda: not list(database_in(machine.home).parent.glob(".dragoman*")))
    assert count(machine, "part") == TURNS


@pytest.mark.slow
def test_the_next_handoff_finishes_an_import_that_was_killed_too(machine):
    child = importing(machine)
    with open(f"/proc/{child.pid}/task/{child.pid}/children") as children:
        for leader in (child.pid, int(children.read())):
            os.killpg(leader, signal.SIGKILL)
    child.wait()
    assert count(machine, "part") < TURNS
    handed(machine, recording("codex", "plain").path)
    assert count(machine, "part WHERE data LIKE '%Turn %'") == TURNS


@pytest.mark.slow
def test_a_subagent_arrives_as_a_child_and_leaves_with_its_call(machine):
    session = handed(machine, recording("claude-code", "subagent").path)
    assert count(machine, f"session WHERE parent_id = '{session}'") == 1
    assert machine.run("opencode", "session", "list")[0].count("ses_") == 1
    native = machine.restore("opencode", "subagent")
    folder = Path(machine.handoff(native, "claude-code")["path"]).with_suffix("")
    (facts,) = folder.glob("subagents/*.meta.json")
    assert json.loads(facts.read_bytes())["toolUseId"] == "toolu_01Mock0001"


@pytest.mark.slow
def test_a_model_that_is_not_on_offer_is_pointed_out(machine):
    path = machine.home / "theirs.json"
    path.write_bytes(recording("opencode", "plain").path.read_bytes().replace(b"sonnet", b"gone"))
    words = ["handoff", path, "--to", "opencode", "--cwd", machine.project]
    done = subprocess.run(
        [sys.executable, "-m", "dragoman", *words], env=machine.environment(), capture_output=True
    )
    assert b"'anthropic/claude-gone-4-5', which is not on offer" in done.stderr


@pytest.mark.slow
def test_a_restored_task_call_opens_its_new_child(machine):
    session = machine.restore("opencode", "subagent")
    for _ in range(2):
        away = machine.handoff(session, "pi")["id"]
        machine.resume("pi", away)
        session = machine.handoff(away, "opencode")["id"]
        export = json.loads(machine.run("opencode", "export", session)[0])
        parts = [part for message in export["messages"] for part in message["parts"]]
        (link,) = [part["state"]["metadata"] for part in parts if part.get("tool") == "task"]
        child = f"id = '{link['sessionId']}' AND parent_id = '{session}'"
        assert (link["parentSessionId"], count(machine, f"session WHERE {child}")) == (session, 1)


@pytest.mark.slow
def test_an_imported_subagent_is_not_taken_for_a_continued_one(machine):
    away = handed(machine, recording("claude-code", "subagent").path)
    machine.resume("opencode", away)
    folder = Path(machine.handoff(away, "claude-code")["path"]).with_suffix("")
    assert len(list(folder.glob("subagents/*.jsonl"))) == 1


@pytest.mark.slow
def test_long_output_comes_back_after_opencode_has_cleared_it_away(machine):
    session = machine.restore("opencode", "plain")
    call = {"call": "bash", "id": "toolu_long", "args": {"command": "seq 20000"}}
    machine.resume("opencode", session, script=[{"blocks": [call]}])
    (output,) = database_in(machine.home).parent.glob("tool-output/*")
    whole, away = output.read_bytes(), machine.handoff(session, "pi")["id"]
    output.unlink()
    machine.resume("pi", away)
    machine.handoff(away, "opencode")
    assert output.read_bytes() == whole


@pytest.mark.slow
def test_after_an_upgrade_the_newer_turns_cross_and_an_old_original_returns(machine):
    own = machine.start("opencode", "What is in the cart?", [say("Two apples.")])
    away = machine.handoff(own, "pi")["id"]
    machine.resume("pi", away, "And pears?", [say("Three pears.")])
    machine.use("opencode-2")
    machine.resume("opencode-2", own, "And plums?", [say("Four plums.")])
    assert "Four plums." in machine.dragoman("show", own)
    sent = json.dumps(machine.resume("opencode-2", machine.handoff(away, "opencode-2")["id"]))
    assert "Two apples." in sent and "Three pears." in sent and "plums" not in sent


@pytest.mark.slow
def test_opencode_2_takes_a_subagent_and_sends_no_foreign_reasoning(machine):
    machine.use("opencode-2")
    handed = machine.handoff(machine.restore("claude-code", "subagent"), "opencode-2")["id"]
    query = f"SELECT id FROM session_v2 WHERE parent_id = '{handed}'"
    assert len(column(database_in(machine.home), query)) == 1
    handed = machine.handoff(machine.restore("claude-code", "tools"), "opencode-2")["id"]
    assert '"type": "thinking"' not in json.dumps(machine.resume("opencode-2", handed)["messages"])
