"""What differs on Windows and macOS."""

import json
import os
import subprocess
import threading
from pathlib import Path, PureWindowsPath

import pytest

import dragoman as library
from dragoman import files
from dragoman.agents.storage.importing import Importer
from dragoman.agents.storage.sqlite import _uri
from dragoman.agents.table import AGENTS
from dragoman.programs import find_program
from tests.support.command import DRAGOMAN, dragoman
from tests.support.recordings import lay_out, recording
from tests.support.systems import install_program, windows_only

RECORDED = recording("pi", "tools")


@pytest.fixture
def shop(home, monkeypatch):
    (folder := home / "Ana María's Shop").mkdir()
    monkeypatch.chdir(folder)
    lay_out("pi", "tools", home, folder)
    return folder


def test_no_test_reaches_the_real_archive(home):
    assert files.data_folder().is_relative_to(home)


def test_a_program_is_never_taken_from_the_working_folder(tmp_path, monkeypatch):
    install_program(tmp_path, "planted", "")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([".", ""]))
    assert find_program("planted") is None
    assert Path(find_program("./planted")).parent == tmp_path


def test_a_folder_gets_the_spelling_that_the_disk_has(tmp_path, monkeypatch):
    (tmp_path / "Mari\u0301a/Shop").mkdir(parents=True)
    typed = tmp_path / "mar\u00eda/SHOP/new"
    # As on macOS, where any case and Unicode form opens a folder.
    monkeypatch.setattr(os.path, "exists", lambda path: path != typed)
    assert str(files.spelled_as_on_disk(typed)) == str(tmp_path / "Mari\u0301a/Shop/new")


def test_a_database_on_a_network_share_has_no_host_in_its_uri():
    assert _uri(PureWindowsPath(r"\\nas\home\a b.db")) == "file:////nas/home/a%20b.db"
    assert _uri(PureWindowsPath(r"C:\a.db")) == "file:///C:/a.db"


def test_a_folder_keeps_its_spelling_through_gemini_cli(shop):
    there = library.handoff(RECORDED.id, to="gemini-cli")
    assert {each.cwd for each in library.sessions(all=True)} == {str(shop)}
    assert library.handoff(there.id, to="codex").cwd == str(shop)


def test_a_worktree_as_git_for_windows_spells_it_is_part_of_the_repository(shop, home):
    """That git writes forward slashes, and the drive and folders as they were typed."""
    (main := home / "Main").joinpath(".git/worktrees/shop").mkdir(parents=True)
    pointers = {
        main / ".git/worktrees/shop/gitdir": Path(os.path.normcase(shop / ".git")).as_posix(),
        main / ".git/worktrees/shop/commondir": "../..",
        shop / ".git": f"gitdir: {main.as_posix()}/.git/worktrees/shop",
    }
    for path, text in pointers.items():
        path.write_bytes(f"{text}\n".encode())
    assert [each.id for each in library.sessions(cwd=main)] == [RECORDED.id]


def test_an_import_through_a_shim_gets_its_path_as_text(tmp_path, monkeypatch):
    source = "import sys; print('imported', open(sys.argv[2]).read())"
    install_program(tmp_path / "bin", "opencode", source)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    importer = Importer(AGENTS["opencode"], ("import",), "imported", ("delete",))
    said = importer.run(tmp_path / "R&D", "id", [b"it"], str(tmp_path), lambda _: None)
    assert said.strip() == "imported it"


def test_a_pipe_gets_utf8(shop):
    assert "María" in dragoman("list", "--all").stdout.decode()


def test_a_reader_that_leaves_early_is_no_error():
    command = [*DRAGOMAN, "convert", RECORDED.path, "--to", "html"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@windows_only("cmd")
def test_cmd_runs_the_printed_command(shop, home, tmp_path, monkeypatch):
    install_program(tmp_path / "bin", "gemini", "import os; print(ascii(os.getcwd()))")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(home)
    command = json.loads(dragoman("handoff", RECORDED.id, "--to", "gemini", "--json").stdout)[
        "command"
    ]
    assert subprocess.check_output(command, shell=True, text=True).strip() == ascii(str(shop))


@windows_only("shells that leave patterns to the program, and pools of at most 61 processes")
def test_a_pattern_and_many_jobs(tmp_path):
    for name in ("a.jsonl", "b[1].jsonl"):
        (tmp_path / name).write_bytes(RECORDED.path.read_bytes())
    dragoman("convert", "*.jsonl", "--to", "ir", "-o", "out", "--jobs", 64, cwd=tmp_path)
    assert len(list(tmp_path.glob("out/[ab]*.jsonl"))) == 2


@windows_only("names that are the same in any case")
def test_outputs_that_differ_only_in_case_are_refused(tmp_path):
    for name in ("one/a.jsonl", "two/A.jsonl"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(RECORDED.path.read_bytes())
    words = ("one/a.jsonl", "two/A.jsonl", "--to", "ir", "-o", "out")
    assert b"would both become" in dragoman("convert", *words, cwd=tmp_path, status=2).stderr


@windows_only("files that cannot be replaced while they are open")
def test_a_file_that_is_open_for_a_moment_is_replaced(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    with path.open() as held:
        threading.Timer(0.2, held.close).start()
        files.write_whole(path, [b"new"], overwrite=True)
    assert path.read_bytes() == b"new"
