"""Converting many files through the library."""

import os
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext

import pytest

import dragoman
from dragoman.bulk import convert_files
from dragoman.bulk.journal import NAME as LEDGER
from dragoman.errors import InputError, UsageError
from tests.support.recordings import RECORDINGS
from tests.support.sharing import TOKEN, claude_lines
from tests.support.systems import posix_only


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    for name in ("a", "b", "deep/c"):
        (tmp_path / f"in/{name}.jsonl").write_text(claude_lines([("user", f"Talk {name}")]))
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def written(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name != LEDGER)
    return sorted(path.relative_to(out).as_posix() for path in files)


@pytest.mark.parametrize("workers", [nullcontext, ThreadPoolExecutor, ProcessPoolExecutor])
def test_any_executor_gives_what_converting_each_file_gives(workers, folder, out):
    (folder / "bad.jsonl").write_text("not JSON")
    (folder / "notes.txt").write_text("not looked at")
    seen = []
    with workers() as executor:
        batch = convert_files(
            folder,
            out,
            target="codex",
            executor=executor,
            progress=lambda b, _: seen.append(b.done),
        )
    assert written(out) == ["a.jsonl", "b.jsonl", "deep/c.jsonl"]
    for name in written(out):
        assert (out / name).read_bytes() == dragoman.convert(folder / name, target="codex").data
    assert batch.counts == {"converted": 3, "failed": 1}
    assert "neither JSON" in batch.failures[0].error
    assert batch.report.counts()["withhold-bookkeeping"] == 3
    assert seen == [1, 2, 3, 4]


def test_a_rerun_does_only_what_is_new_changed_or_missing(folder, out):
    convert_files(folder, out, target="codex")
    untouched = (out / "a.jsonl").stat()
    assert convert_files(folder, out, target="codex").counts == {"skipped": 3}
    (folder / "b.jsonl").write_text(claude_lines([("user", "It went on")]))
    shutil.copy(folder / "a.jsonl", folder / "new.jsonl")
    (out / "deep/c.jsonl").unlink()
    assert convert_files(folder, out, target="codex").counts == {"skipped": 1, "converted": 3}
    assert "It went on" in (out / "b.jsonl").read_text("utf-8")
    assert (out / "a.jsonl").stat().st_mtime_ns == untouched.st_mtime_ns


def test_other_options_are_not_taken_for_finished(folder, out):
    (folder / "a.jsonl").write_text(claude_lines([("user", TOKEN)]))
    convert_files(folder, out, target="markdown", redact=False)
    assert TOKEN in (out / "a.md").read_text("utf-8")
    assert convert_files(folder, out, target="markdown").counts == {"converted": 3}
    assert TOKEN not in (out / "a.md").read_text("utf-8")


def test_a_run_that_is_interrupted_can_be_taken_up(folder, out):
    def interrupt(batch, outcome):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        convert_files(folder, out, target="codex", progress=interrupt)
    assert convert_files(folder, out, target="codex").counts == {"skipped": 1, "converted": 2}


def test_a_damaged_journal_costs_only_time(folder, out):
    convert_files(folder, out, target="codex")
    (out / LEDGER).write_bytes(b'[]\n{"output": {}}\n\xff{"torn')
    assert convert_files(folder, out, target="codex").counts == {"skipped": 3}


def test_an_edited_or_foreign_output_is_overwritten_only_on_request(folder, out):
    convert_files(folder, out, target="codex")
    (out / "a.jsonl").write_text("my own")
    (failure,) = convert_files(folder, out, target="codex").failures
    assert "exists already" in failure.error
    assert (out / "a.jsonl").read_text("utf-8") == "my own"
    assert convert_files(folder, out, target="codex", overwrite=True).counts == {"converted": 3}


def test_another_folders_output_is_not_overwritten(folder, out, tmp_path):
    convert_files(folder, out, target="codex")
    (other := tmp_path / "other").mkdir()
    (other / "a.jsonl").write_text(claude_lines([("user", "Another talk")]))
    assert convert_files(other, out, target="codex").counts == {"failed": 1}


def test_inputs_are_never_outputs(folder):
    with pytest.raises(UsageError, match="another folder"):
        convert_files(folder, folder, target="codex", overwrite=True)
    with pytest.raises(UsageError, match="never changed"):
        convert_files([folder / "a.jsonl"], folder, target="codex", overwrite=True)
    for counts in ({"converted": 3}, {"skipped": 3}):
        assert convert_files(folder, folder / "out", target="codex").counts == counts


def test_names_stay_apart(folder, out):
    shutil.copy(folder / "a.jsonl", folder / "a.json")
    convert_files([folder / "a.json", folder / "a.jsonl", folder / "deep"], out, target="ir")
    assert written(out) == ["a.json.jsonl", "a.jsonl.jsonl", "deep/c.jsonl"]
    shutil.copy(folder / "b.jsonl", folder / "deep")
    with pytest.raises(UsageError, match="would both become"):
        convert_files([folder / "b.jsonl", folder / "deep/b.jsonl"], out, target="ir")


def test_a_tools_notes_beside_a_conversation_are_no_failures(out):
    batch = convert_files(RECORDINGS / "claude-code/subagent/projects", out, target="ir")
    assert batch.counts == {"converted": 2, "ignored": 1}


@posix_only("names that are bytes")
def test_a_name_that_is_not_utf8(folder, out):
    os.rename(folder / "a.jsonl", os.fsencode(folder) + b"/caf\xe9.jsonl")
    for counts in ({"converted": 3}, {"skipped": 3}):
        assert convert_files(folder, out, target="ir").counts == counts


@posix_only("modes")
def test_outputs_are_no_more_readable_than_their_sources(folder, out):
    (folder / "a.jsonl").chmod(0o600)
    convert_files(folder, out, target="ir")
    assert [path.stat().st_mode & 0o077 for path in (out, out / "a.jsonl")] == [0, 0]


def test_workers_that_die_fail_their_files(folder, out):
    with ProcessPoolExecutor(1, initializer=os._exit, initargs=(1,)) as executor:
        batch = convert_files(folder, out, target="ir", executor=executor)
    assert ["worker failed" in each.error for each in batch.failures] == [True] * 3


def test_mistakes_are_refused_before_anything_is_written(folder, out):
    with pytest.raises(UsageError, match="unknown format"):
        convert_files(folder, out, target="pdf")
    with pytest.raises(InputError, match="No such file"):
        convert_files(folder / "none", out, target="ir")
    assert not out.exists()
