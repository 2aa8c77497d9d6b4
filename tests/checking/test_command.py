import json

import pytest

from tests.checking.planting import plant
from tests.support.command import dragoman
from tests.support.recordings import lay_out, recording
from tests.support.systems import is_private


@pytest.fixture
def faulty(tmp_path):
    planted = plant("claude-code", "broken_chain")
    (path := tmp_path / "chat.jsonl").write_bytes(planted.data)
    yield path, planted.line
    assert path.read_bytes() == planted.data


def test_faults_are_printed_with_their_lines(faulty):
    path, line = faulty
    printed = dragoman("check", path, status=1).stdout.decode()
    assert printed.startswith(f"{path}:{line}: broken-chain: its parent lost is not found")
    (fault,) = json.loads(dragoman("check", path, "--json", status=1).stdout)
    assert (fault["line"], fault["rule"]) == (line, "broken-chain")
    assert dragoman("check", recording("pi", "plain").path, "--json").stdout == b"[]\n"


def test_a_copy_goes_beside_a_file_and_overwrites_nothing_unasked(faulty):
    path, _ = faulty
    path.chmod(0o600)
    dragoman("check", path, "--fix")
    copy = path.with_name("chat.repaired.jsonl")
    dragoman("check", copy)
    assert is_private(copy)
    assert b"exists already" in dragoman("check", path, "--fix", status=1).stderr
    dragoman("check", path, "--fix", "--force")
    assert b"never" in dragoman("check", path, "--fix", "-o", path, "--force", status=1).stderr
    assert dragoman("check", "-", "--fix", stdin=path.read_bytes()).stdout == copy.read_bytes()


@pytest.mark.parametrize("tool", ["claude-code", "codex", "gemini-cli", "pi"])
def test_a_stored_conversation_gets_a_copy_under_a_new_id(home, tmp_path, tool):
    planted = plant(tool, "unanswered_call", tmp_path)
    (path,) = [p for p in lay_out(tool, "tools", home, tmp_path) if planted.id[:8] in p.name]
    assert b"No fault" in dragoman("check", planted.id[:8], "--fix").stderr
    path.write_bytes(planted.data)
    reference = path if tool == "pi" else planted.id[:8]
    (fault,) = json.loads(dragoman("check", reference, "--fix", "--json").stdout)
    copy = fault["copy"]
    assert copy["command"].replace("cd /d ", "cd ").startswith(f"cd {tmp_path} && ")
    assert copy["command"].endswith(copy["id"])
    dragoman("check", copy["id"])
    assert path.read_bytes() == planted.data
    assert len(json.loads(dragoman("list", "--json", cwd=tmp_path).stdout)) == 2


def test_a_fault_that_a_fork_inherits_is_repaired_in_its_copy(home, tmp_path):
    fork = recording("codex", "fork").id
    for path in lay_out("codex", "fork", home, tmp_path):
        path.write_bytes(path.read_bytes().replace(b'"text":"Name the shop."', b'"text":""'))
    assert b"inherits" in dragoman("check", fork, status=1).stdout
    dragoman("check", fork, "--fix", "-o", tmp_path / "out.jsonl", status=1)
    dragoman("check", fork, "--fix")


@pytest.mark.parametrize(
    "data", [b"", b"words", b"{}", b'{"jsonrpc":"2.0","id":1,"method":"ping"}', b"\xff\xfe{\0"]
)
def test_other_input_is_refused(data):
    dragoman("check", "-", stdin=data, status=2)
