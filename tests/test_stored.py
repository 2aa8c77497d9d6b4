"""What a release stored opens whole in every later one. Never regenerate `stored/v1`."""

import json
import shutil

import pytest

import dragoman
from dragoman.ir.json import equal
from tests.support.command import dragoman as run
from tests.support.recordings import recording
from tests.support.samples import ROOT
from tests.support.systems import IS_WINDOWS
from tests.support.transcripts import events, parsed

V1 = ROOT / "tests/stored/v1"


@pytest.mark.parametrize("path", sorted(V1.glob("*.ir.jsonl")), ids=lambda path: path.name)
def test_a_stored_transcript_opens(path):
    tool, scenario, *_ = path.name.split(".")
    original = recording(tool, scenario).path
    assert equal(parsed(dragoman.convert(path, target=tool).data), parsed(original.read_bytes()))


@pytest.mark.parametrize(
    "body", json.loads((V1 / "bodies.json").read_bytes()), ids=lambda body: body["format"]
)
def test_a_stored_body_opens(body):
    assert equal(dragoman.lower(body["format"], dragoman.lift("ir", body["ir"])).wire, body["wire"])


def test_a_stored_archive_brings_its_conversation_back(tmp_path, monkeypatch):
    home = shutil.copytree(V1 / "home", tmp_path / "home")
    monkeypatch.setenv("DRAGOMAN_HOME", str(home / "data"))
    monkeypatch.setenv("CODEX_HOME", str(home / "codex"))
    (row,) = json.loads(run("archive", "list", "--json").stdout)
    back = json.loads(run("handoff", row["to_id"], "--to", "claude-code", "--json").stdout)
    original = recording("claude-code", "subagent").path
    assert events("claude-code", back["path"]) == events("claude-code", original)
    # The stored folder, /tmp/demo/shop, is none on Windows, and there the model is told so.
    assert back["report"]["steps"] == [] or (IS_WINDOWS and "tell-move" in back["report"]["counts"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ((b'"version":1', b'"version":2'), "upgrade dragoman"),
        ((b'"type":"text"', b'"type":"txet"'), r"line \d+ of"),
    ],
)
def test_a_file_that_cannot_be_read_whole_is_refused(change, cause):
    data = (V1 / "pi.image.ir.jsonl").read_bytes().replace(*change)
    with pytest.raises(dragoman.InputError, match=cause):
        dragoman.convert(data, target="pi")
