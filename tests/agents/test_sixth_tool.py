import json
from pathlib import Path

from tests.support.command import dragoman
from tests.support.plugins import install_format
from tests.support.recordings import recording
from tests.support.transcripts import dumped, events


def test_one_module_adds_an_agent_to_every_command(tmp_path, monkeypatch):
    code = Path(__file__).with_name("sixth_tool.py").read_text("utf-8")
    install_format("sixth", code, tmp_path, monkeypatch)

    def answer(*words):
        return json.loads(dragoman(*words, "--json").stdout)

    original = recording("claude-code", "tools").path
    away = answer("handoff", original, "--to", "sixth")
    assert [row["id"] for row in answer("search", "cart total", "--all")] == [away["id"]]
    assert answer("check", away["id"]) == []
    with open(away["path"], "ab") as file:
        file.write(dumped({"sixth": {"role": "user", "content": "One more thing."}}))
    back = answer("handoff", away["id"], "--to", "claude-code")
    *restored, new = events("claude-code", back["path"])
    assert (restored, new.text) == (events("claude-code", original), "One more thing.")
