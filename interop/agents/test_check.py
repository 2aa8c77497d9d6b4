"""After `check --fix`, the real agent resumes with the whole history and a valid request."""

import json
from base64 import b64decode

import pytest

from tests.checking.planting import CASES, FERNET_TOKEN, PROTOBUF_SIGNATURE, RULES, objects, plant
from tests.support.history import assert_paired, before_resuming, events_of_request
from tests.support.recordings import TOOLS, lay_out, recording

QUICK = {("claude-code", "unanswered_call"), ("codex", "foreign_thinking"), ("pi", "broken_chain")}


def cases(pairs):
    return [pytest.param(*pair, marks=() if pair in QUICK else pytest.mark.slow) for pair in pairs]


def planted_in(machine, tool, fault):
    """Puts the faulty recording where the agent keeps it, or for OpenCode its export."""
    planted = plant(tool, fault, machine.project)
    name = recording(tool, "tools").path.name
    (path,) = [p for p in lay_out(tool, "tools", machine.home, machine.project) if p.name == name]
    path.write_bytes(planted.data)
    return planted, path


def assert_valid(request):
    events = events_of_request(request)
    assert_paired(events)
    history = request.get("messages") or request.get("input") or request["contents"]
    json.dumps(history, ensure_ascii=False).encode()  # Raises at half a surrogate pair.
    for each in objects(history):
        assert each.get("text") != ""
        assert each.get("type") != "thinking" or each.get("signature")
        assert each.get("type") != "reasoning" or each.get("encrypted_content")
        assert not each.get("is_error") or each.get("content")
    for event in events:
        assert event.text not in (FERNET_TOKEN, PROTOBUF_SIGNATURE)
        assert event.kind != "image" or b64decode(event.text).startswith(b"\x89PNG")


def assert_whole(request, machine, tool, fault):
    """All that the sound recording sends is sent, but for what planting took out of the file."""
    sound = before_resuming(events_of_request(recording(tool, "tools").request))
    if fault == "unanswered_last_call":
        sound = sound[: max(at for at, event in enumerate(sound) if event.kind == "call") + 1]
    sent = [(event.kind, event.text) for event in events_of_request(request)]
    wanted = [(e.kind, e.text.replace("/tmp/demo/shop", str(machine.project))) for e in sound]
    missing = [
        kind
        for kind, text in wanted
        if not any(kind == other and text.strip('"') in said for other, said in sent)
    ]
    lost = {"unanswered-call": ["result"], "bad-failure": ["result"]}.get(RULES[fault], [])
    if fault.endswith("_thinking") and tool != "gemini-cli":
        lost = ["signature"]
    assert missing == ([] if fault == "unanswered_last_call" else lost)
    if fault.startswith("orphan"):
        assert any("output of a lost call" in text for kind, text in sent if kind == "user")


@pytest.mark.parametrize(("tool", "fault"), cases(CASES))
def test_a_repaired_file_resumes_in_the_place_of_the_faulty_one(machine, tool, fault):
    planted, path = planted_in(machine, tool, fault)
    fixed = machine.home / "fixed"
    faults = json.loads(machine.dragoman("check", path, "--fix", "-o", fixed, "--json"))
    assert [(each["line"], each["rule"]) for each in faults] == [(planted.line, RULES[fault])]
    assert path.read_bytes() == planted.data
    fixed.replace(path)
    if tool == "opencode":
        machine.run("opencode", "import", path)
    request = machine.resume(tool, planted.id)
    assert_valid(request)
    assert_whole(request, machine, tool, fault)


@pytest.mark.parametrize(("tool", "fault"), cases((tool, "unanswered_call") for tool in TOOLS))
def test_the_copy_of_a_conversation_resumes_by_the_printed_command(machine, tool, fault):
    planted, path = planted_in(machine, tool, fault)
    if tool == "opencode":
        machine.run("opencode", "import", path)
    command = machine.dragoman("check", planted.id[:13], "--fix").splitlines()[-1]
    copy = command.split()[-1]
    assert copy != planted.id
    assert path.read_bytes() == planted.data
    request = machine.resume(tool, copy)
    assert_valid(request)
    assert_whole(request, machine, tool, fault)
