"""`dragoman convert`: masking, and folders."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.command import dragoman
from tests.support.sharing import TOKEN, claude_lines
from tests.support.terminal import on_terminal

TALK = claude_lines([("user", f"Use {TOKEN}")])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "abc":
        (tmp_path / f"in/{name}.jsonl").write_text(TALK)
    return tmp_path / "in"


@pytest.mark.parametrize(
    ("words", "is_masked"),
    [
        (["html"], True),
        (["html", "--no-redact"], False),
        (["codex"], False),
        (["claude-code", "--redact", "--strict"], True),
    ],
)
def test_masking(words, is_masked):
    done = dragoman("convert", "-", "--to", *words, stdin=TALK.encode())
    assert (TOKEN.encode() not in done.stdout) is is_masked
    assert (b"mask-secret" in done.stderr) is is_masked
    assert TOKEN.encode() not in done.stderr


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failure_is_listed_and_stops_nothing(jobs, folder, tmp_path):
    (folder / "bad\x9b2J.jsonl").write_text("not JSON")
    out, report = tmp_path / "out", tmp_path / "report.json"
    words = ("convert", folder, "--to", "codex", "--redact", "-o", out, "--jobs", jobs)
    said = dragoman(*words, "--report", report, status=1).stderr.decode()
    assert re.search(r"^failed: .*bad\\x9b2J\.jsonl is neither JSON", said, re.MULTILINE)
    assert said.endswith("4 files: 3 converted, 1 failed.\n")
    assert "\x9b" not in said
    assert "[REDACTED:github-pat]" in (out / "c.jsonl").read_text("utf-8")
    told = json.loads(report.read_text("utf-8"))
    assert (len(told["failures"]), told["counts"]["mask-secret"]) == (1, 3)
    assert dragoman(*words, status=1).stderr.endswith(b"4 files: 1 failed, 3 skipped.\n")


def test_a_terminal_gets_a_progress_bar(folder, tmp_path):
    printed = on_terminal("convert", folder, "--to", "ir", "-o", tmp_path / "out")
    assert re.search("━{10}·{20}  1/3 files", printed)
    assert printed.endswith("3 files: 3 converted.\n")


def test_wrong_usage(folder, tmp_path):
    words = ("convert", folder, "--to", "ir")
    assert b"-o FOLDER" in dragoman(*words, status=2).stderr
    assert b"at least 1" in dragoman(*words, "-o", tmp_path / "o", "-j", 0, status=2).stderr
    onto_input = ("-o", tmp_path / "o", "--report", folder / "a.jsonl", "--force")
    assert b"never changed" in dragoman(*words, *onto_input, status=1).stderr
    (empty := tmp_path / "empty").mkdir()
    said = dragoman("convert", empty, "--to", "ir", "-o", tmp_path / "o", status=1).stderr
    assert b"found no file" in said


def test_one_plain_file_loads_nothing_of_rendering_masking_or_bulk(folder):
    script = "import sys; from dragoman.cli.main import main; main(); print(*sys.modules)"
    words = ["convert", folder / "a.jsonl", "--to", "codex"]
    loaded = subprocess.check_output([sys.executable, "-c", script, *words], text=True)
    assert "dragoman.agents.codex" in loaded
    assert not re.findall(r"dragoman\.(?:render|redaction\.|bulk)|concurrent", loaded)
