"""A source is never changed, there is never a traceback, and an error names its path."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.command import DRAGOMAN, dragoman, in_process
from tests.support.opencode import build_database
from tests.support.recordings import lay_out, recording

PLAIN = recording("claude-code", "plain")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits or folders")


@pytest.mark.parametrize(
    "words",
    [
        ["convert", "-", "--to", "codex", "-o", "F", "--force"],
        ["convert", "-", "--to", "codex", "--report", "F", "--force"],
        ["check", "-", "--fix", "-o", "F", "--force"],
        ["convert", "F", "--to", "codex"],
    ],
)
def test_a_redirected_input_is_not_written_to(tmp_path, words):
    path = shutil.copy(PLAIN.path, tmp_path / "F")
    with open(path, "rb") as stdin, open(path if words[1] == "F" else os.devnull, "ab") as stdout:
        done = subprocess.run(
            [*DRAGOMAN, *words], stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, cwd=tmp_path
        )
    assert (done.returncode, path.read_bytes()) == (1, PLAIN.path.read_bytes())
    assert b"is the input" in done.stderr


@pytest.mark.parametrize("module", ["dragoman.cli.main", "dragoman.cli.handoff"])
def test_ctrl_c_during_start_up_ends_quietly(module):
    program = f"""
import sys
def interrupt(event, arguments):
    if event == "import" and arguments[0].startswith("dragoman.") and {module!r} in sys.modules:
        raise KeyboardInterrupt
from dragoman.__main__ import run
sys.addaudithook(interrupt)
run()
"""
    done = subprocess.run([sys.executable, "-c", program, "handoff"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


@posix_only
def test_a_full_temporary_folder_is_named(tmp_path):
    import resource

    done = subprocess.run(
        [*DRAGOMAN, "convert", "-", "--to", "codex"],
        input=PLAIN.path.read_bytes(),
        capture_output=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (done.returncode, done.stderr.decode()) == (2, f"dragoman: {tmp_path}: File too large\n")


@posix_only
@pytest.mark.parametrize("words", [["list"], ["handoff", "--to", "codex"]])
def test_a_deleted_working_folder_is_named(tmp_path, monkeypatch, words):
    (folder := tmp_path / "gone").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PWD", str(folder))
    folder.rmdir()
    assert f"{folder} no longer exists" in in_process(*words, status=2).err


@pytest.mark.parametrize("setting", ['profiles = ["work"]', "profile = [1]", "model_provider = 1"])
def test_a_setting_of_the_wrong_type_is_ignored(home, setting):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(setting)
    assert "codex resume" in in_process("handoff", PLAIN.path, "--to", "codex").out


@pytest.mark.parametrize("tool", ["claude-code", "opencode"])
def test_convert_takes_an_id_and_finds_its_sub_agents(home, tmp_path, tool):
    if tool == "opencode":
        build_database(home, "subagent")
    else:
        lay_out(tool, "subagent", home, tmp_path)
    session = recording(tool, "subagent").id
    assert "Sub-agent" in dragoman("convert", session, "--to", "markdown").stdout.decode()
