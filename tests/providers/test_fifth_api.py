import json
from pathlib import Path

import pytest

from dragoman import UsageError
from dragoman.providers.streaming.assembly import Assembly
from tests.providers.fifth_api import CODEC
from tests.support.command import dragoman
from tests.support.plugins import install_format

CALL = {"id": "Call-1", "type": "function", "function": {"name": "read", "arguments": '{"n":1}'}}
CHAT = {
    "model": "gpt-4.1",
    "max_completion_tokens": 50,
    "messages": [
        {"role": "user", "content": "Read it."},
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "Call-1", "content": "Done."},
    ],
    "tools": [{"type": "function", "function": {"name": "read"}}],
}


@pytest.fixture
def saved(tmp_path, monkeypatch):
    code = Path(__file__).with_name("fifth_api.py").read_text("utf-8")
    install_format("fifth", code, tmp_path, monkeypatch)

    def save(wire):
        (path := tmp_path / "body.json").write_text(json.dumps(wire))
        return path

    return save


def converted(path, *words):
    return json.loads(dragoman("convert", path, *words).stdout)


def test_one_module_adds_an_api_with_the_shared_repairs(saved):
    fifth = converted(saved(CHAT), "--to", "fifth")
    _, (call,), (result,) = (turn["content"] for turn in fifth["turns"])
    assert (fifth["length"], fifth["tools"], call["input"]) == (50, [{"verb": "read"}], {"n": 1})
    assert call["id"] == result["tool_use_id"] != "Call-1"

    fifth |= {"model": "its-own", "novelty": True}
    assert converted(saved(fifth), "--to", "fifth") == fifth
    onward = dragoman("convert", saved(fifth), "--to", "gemini", "--verbose")
    assert b"functionResponse" in onward.stdout
    assert b"(/model: its-own)" in onward.stderr
    assert b"(/novelty)" in onward.stderr


def test_it_is_checked_by_its_own_rules(saved):
    call = {"type": "tool_use", "id": "a", "name": "read", "input": {}}
    turns = [{"role": "assistant", "content": [call]}, {"role": "user", "content": "Well?"}]
    faults = json.loads(dragoman("check", saved({"turns": turns}), "--json", status=1).stdout)
    assert [fault["path"] for fault in faults] == ["/turns/0"]


def test_its_replies_cross(saved):
    reply = saved({"id": "r", "reply": {"role": "assistant", "content": "Hello."}})
    (choice,) = converted(reply, "--from", "fifth", "--to", "openai-chat")["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("Hello.", "stop")


def test_it_need_not_stream():
    with pytest.raises(UsageError, match="fifth cannot be read as a stream"):
        Assembly(CODEC)
