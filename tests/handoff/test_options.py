"""What `handoff` says, and the options that shape it."""

import json
import shutil
from pathlib import Path

import pytest

import dragoman
from dragoman.handoffs.archive import Archive
from dragoman.wire.zstd import unpacked
from tests.support.command import in_process as run
from tests.support.mishaps import files_in
from tests.support.recordings import recording
from tests.support.transcripts import events, texts

KEY = "Zq8vT3mK" + "x7Lw92Rb5NcYd4Hs"


def handed(*words):
    return json.loads(run("handoff", *words, "--json").out)


def test_it_says_in_a_few_lines_what_went_where(desk, monkeypatch):
    monkeypatch.setenv("PATH", "")
    lines = run("handoff", desk.restore("codex", "tools").id, "--to", "claude").err.splitlines()
    assert lines[0] == 'Handed "Round the cart total to cents." from Codex to Claude Code.'
    assert lines[1].endswith("tokens, under 1% of the window of 1,000,000.")
    assert lines[2:] == [
        "Claude Code does not seem to be installed: claude is not on PATH.",
        "To carry on, run:",
    ]


def test_cuts_and_damage_are_said_and_routine_steps_only_on_request(desk):
    original = desk.restore("claude-code", "tools")
    desk.turn(original, "long", output="word " * 5000)
    with open(original.path, "ab") as file:
        file.write(b"{torn\n")
    words = ["handoff", original.id, "--to", "pi", "--max-tokens", "2.5k", "--force"]
    said = run(*words).err
    assert "1 message shortened" in said and "not JSON is skipped" in said
    assert "withhold-bookkeeping" not in said and "withhold-bookkeeping" in run(*words, "-v").err


def test_a_dry_run_writes_nothing(desk):
    original = desk.restore("claude-code", "subagent")
    before = sorted(desk.home.rglob("*"))
    done = run("handoff", original.id, "--to", "codex", "--dry-run")
    assert (done.out, done.err[:10]) == ("", "Would hand")
    assert sorted(desk.home.rglob("*")) == before


def test_force_makes_a_fresh_copy(desk):
    original = desk.restore("claude-code", "plain").id
    first, again, forced = (handed(original, "--to", "pi", *x) for x in ([], [], ["--force"]))
    assert first["id"] == again["id"] != forced["id"]


def test_from_takes_that_agents_copy_even_if_another_is_further_along(desk):
    original = desk.restore("claude-code", "plain")
    desk.turn(desk.hand(original, "codex").session, "in codex")
    assert "ask in codex" not in texts("pi", handed("--from", "claude", "--to", "pi")["path"])
    assert (
        "no conversation" in run("handoff", original.id, "--from", "pi", "--to", "pi", status=1).err
    )


def test_last_hands_over_the_last_prompts_and_a_return_restores_the_rest(desk):
    original = desk.restore("claude-code", "tools")
    for name in "abc":
        desk.turn(original, name)
    before, away = events("claude-code", original.path), desk.hand(original, "codex", last=2)
    marker, *kept = texts("codex", away.path)
    assert "dragoman archive show" in marker
    assert [each for each in kept if each.startswith("ask")] == ["ask b", "ask c"] == kept[::4]
    assert dragoman.sessions(tool="codex")[0].title == "Round the cart total to cents."
    assert desk.hand(original, "codex").new
    desk.turn(away.session, "d")
    assert events("claude-code", desk.hand(away.id, "claude-code").path)[: len(before)] == before


@pytest.mark.parametrize(
    ("tool", "target"),
    [("claude-code", "codex"), ("codex", "gemini-cli"), ("gemini-cli", "claude-code")],
)
def test_redact_keeps_a_secret_from_the_copy_the_archive_and_later_trips(desk, tool, target):
    original = desk.restore(tool, "subagent")
    (child,) = dragoman.codec_for(tool).store().subagents(original)
    for session in (child, original):
        desk.turn(session, "secret", output=f"DB_PASSWORD={KEY} on host-17")
    before = files_in(desk.home)
    away = desk.hand(original.id, target, redact_patterns=[r"host-\d+"])
    assert "mask-secret" in away.report.counts()
    assert away.cwd == str(desk.project)
    desk.turn(away.session, "one")
    desk.hand(away.id, "pi")
    desk.hand(away.id, tool)
    written = [data for path, data in files_in(desk.home).items() if path not in before]
    for path in Archive().folder.glob("*/*.zst"):
        with open(path, "rb") as file:
            written.append(b"".join(unpacked(file, path.name)))
    assert not any(KEY.encode() in data or b"host-17" in data for data in written)


@pytest.mark.parametrize("tool", ["claude-code", "gemini-cli"])
def test_every_command_takes_an_id_that_only_the_archive_holds(desk, tool):
    original = desk.restore(tool, "subagent")
    before = events(tool, original.path)
    Path(desk.hand(original, "pi").path).unlink()
    shutil.rmtree(desk.home / f".{tool.partition('-')[0]}")
    for words in (["show"], ["convert", "--to", "md"]):
        assert before[-1].text in run(words[0], original.id[:8], *words[1:]).out
    run("check", original.id)
    assert tool in run("audit", original.id).out
    back = desk.hand(original.id, tool)
    assert (events(tool, back.path), back.cwd) == (before, str(desk.project))
    assert len(dragoman.codec_for(tool).store().subagents(back.session)) == 1


def test_convert_takes_the_latest_and_its_format_from_the_outputs_name(desk):
    desk.restore("claude-code", "tools")
    assert "Taking" in run("convert", "-o", "page.html").err
    assert Path("page.html").read_text("utf-8").lower().startswith("<!doctype html>")
    assert "--to" in run("convert", "-o", "page.txt", status=2).err


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["handoff", "--to", "codx"], "codex"),
        (["convert", "FILE", "--to", "antropic"], "anthropic"),
        (["convert", "FILE", "--to", "pi", "--allow", "withold-record"], "withhold-record"),
    ],
)
def test_a_slip_gets_a_suggestion(words, meant):
    words = [recording("codex", "plain").path if word == "FILE" else word for word in words]
    assert f"did you mean {meant!r}?" in run(*words, status=2).err
