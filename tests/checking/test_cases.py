"""Faults that users have reported: each is named, and its repair changes nothing else."""

import json

import pytest

import dragoman
from dragoman.checking.check import check
from dragoman.wire.source import Source
from tests.checking import cases
from tests.checking.cases import CASES, INPUTS, SESSION_ID, claude, codex, encoded
from tests.checking.planting import objects
from tests.support import command
from tests.support.images import opened, png


def checked(format, data):
    return check(dragoman.codec_for(format), Source.of(data))


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_named_and_repaired_alone(name):
    agent, records, expected, refused = CASES[name]
    result = checked(agent, encoded(records))
    assert list(dict.fromkeys((fault.line, fault.rule) for fault in result.faults)) == expected
    fixed = b"".join(result.repaired())
    assert checked(agent, fixed).faults == []
    assert refused.encode() not in fixed
    lines = encoded(records).splitlines()
    faulty = [
        n for n, line in enumerate(lines, 1) if n == expected[0][0] or refused.encode() in line
    ]
    assert [n for n, line in enumerate(lines, 1) if line not in fixed.splitlines()] == faulty


CLIENT_CALL = {"type": "tool_use", "id": "toolu_1", "name": "Read", "input": {}}
CLIENT_RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "ok"}
OPEN_REASONING = cases.records_of("codex-reasoning-content.jsonl")[2]["payload"]


@pytest.mark.parametrize(
    ("agent", "records"),
    [
        ("claude-code", claude(("assistant", [cases.SEARCH]), ("assistant", [cases.FOUND]))),
        (
            "claude-code",
            claude(
                ("assistant", [cases.SEARCH, CLIENT_CALL]),
                ("user", [CLIENT_RESULT]),
                ("assistant", [cases.FOUND]),
            ),
        ),
        ("claude-code", claude(("user", [cases.claude_image(png(8000, 4))] * 20))),
        ("claude-code", claude(("user", [cases.claude_image(png(2000, 4))] * 21))),
        ("codex", codex(cases.CALL | {"id": f"fc_{'a' * 61}"}, cases.OUTPUT)),
        ("codex", codex(cases.CALL | {"id": "1"}, cases.OUTPUT, provider="local")),
        ("codex", codex(OPEN_REASONING, provider="local")),
        ("codex", codex(cases.CALL, *[cases.WEB_SEARCH] * 100, cases.OUTPUT)),
        ("codex", codex(cases.codex_image("https://example.com/shot.png"))),
    ],
)
def test_what_only_resembles_a_fault_is_none(agent, records):
    assert checked(agent, encoded(records)).faults == []


def test_a_reasoning_part_in_chat_is_withheld(tmp_path):
    source, copy = INPUTS / "reasoning-part-in-chat.json", tmp_path / "copy.json"
    printed = command.dragoman("check", source, "--fix", "-o", copy, "--json").stdout
    assert [(each["rule"], each["path"]) for each in json.loads(printed)] == [
        ("unsupported-block", "/messages/2/content/0")
    ]
    body = json.loads(source.read_bytes())
    body["messages"][2]["content"] = "Sleet."
    assert json.loads(copy.read_bytes()) == body


def test_reasoning_that_only_a_stored_response_could_supply():
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
    prompt, reply = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}
    body = {"input": [prompt, reasoning, reply, prompt], "store": False}
    (fault,) = dragoman.check("openai-responses", body)
    assert (fault.rule, fault.path) == ("unsigned-thinking", "/input/1")
    request = dragoman.lift("openai-responses", body)
    fixed = dragoman.lower("openai-responses", request, repair=True).wire
    assert fixed == body | {"input": [prompt, reply, prompt]}
    assert dragoman.check("openai-responses", body | {"store": True}) == []


def test_a_closing_reply_may_not_end_in_a_blank_for_anthropic():
    body = json.loads((INPUTS / "prefill.json").read_bytes())
    (fault,) = dragoman.check("anthropic", body)
    assert (fault.rule, fault.path) == ("trailing-whitespace", "/messages/1/content")
    out = dragoman.lower("anthropic", dragoman.lift("openai-chat", body), model="claude-haiku-4-5")
    assert "The answer is" in [
        each.get("text") or each.get("content") for each in objects(out.wire)
    ]
    assert "trim-last-reply" in out.report.counts()
    assert dragoman.check("anthropic", out.wire) == []


def test_the_command_takes_the_model_that_a_body_does_not_name(tmp_path):
    call = {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {}}}]}
    result = {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {}}}]}
    body = json.dumps({"contents": [{"role": "user", "parts": [{"text": "Hi"}]}, call, result]})
    command.dragoman("check", "-", stdin=body.encode())
    done = command.dragoman("check", "-", "--model", "gemini-3-pro", stdin=body.encode(), status=1)
    assert b"unsigned-call" in done.stdout


def put_in_codex(home, data):
    folder = home / ".codex/sessions/2027/01/01"
    folder.mkdir(parents=True)
    (path := folder / f"rollout-2027-01-01T04-00-00-{SESSION_ID}.jsonl").write_bytes(data)
    return path


def test_a_repaired_copy_keeps_its_provider(home):
    put_in_codex(home, (INPUTS / "codex-local-provider.jsonl").read_bytes())
    (home / ".codex/config.toml").write_text('model_provider = "other"\n')
    (fault,) = json.loads(command.dragoman("check", SESSION_ID, "--fix", "--json").stdout)
    with open(fault["copy"]["path"], "rb") as copy:
        assert json.loads(next(copy))["payload"]["model_provider"] == "local"
    assert "codex resume -c model_provider=local " in fault["copy"]["command"].replace('"', "")


def test_a_signature_that_was_wrapped_for_claude_code_is_foreign_to_anthropic():
    parts = [{"text": "Hm", "thought": True}, {"text": "Yes", "thoughtSignature": "c2lnbmVk"}]
    body = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}
    reply = dragoman.lower("anthropic", dragoman.lift("gemini", body)).wire["content"]
    result = checked("claude-code", encoded(claude(("assistant", reply), cases.REMINDER)))
    assert {(fault.line, fault.rule) for fault in result.faults} == {(2, "foreign-signature")}
    fixed = json.loads(b"".join(result.repaired()).splitlines()[1])
    assert fixed["message"]["content"] == [{"type": "text", "text": "Yes"}]


def images_in(path):
    with open(path, "rb") as file:
        records = list(map(json.loads, file))
    addresses = [each.get("data") or each.get("image_url") for each in objects(records)]
    return {address.rpartition(",")[2] for address in addresses if isinstance(address, str)}


def test_a_handoff_shrinks_a_big_image_and_the_return_has_it_whole(home, tmp_path):
    data, image = cases.big_image()
    put_in_codex(home, data.replace(b'"/tmp/demo/shop"', json.dumps(str(tmp_path)).encode()))

    def hand_off(session, agent):
        done = command.dragoman("handoff", session, "--to", agent, "--json", cwd=tmp_path)
        return json.loads(done.stdout)

    there = hand_off(SESSION_ID, "claude-code")
    assert there["report"]["counts"]["shrink-image"] == 1
    command.dragoman("check", there["path"])
    (shrunk,) = images_in(there["path"])
    assert len(shrunk) <= 5 << 20 and opened(shrunk).size == (1505, 1505)
    assert images_in(hand_off(there["id"], "codex")["path"]) == {image}


def test_a_result_that_gemini_cli_stored_beside_the_wrong_call_is_kept_as_text():
    result = {"functionResponse": {"id": "other", "name": "ls", "response": {"output": "a.txt"}}}
    call = {"id": "ls_1", "name": "ls", "args": {}, "status": "success", "result": [result]}
    records = [
        {"sessionId": SESSION_ID, "projectHash": "0"},
        {"id": "1", "type": "user", "content": [{"text": "List."}]},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [call]},
    ]
    found = checked("gemini-cli", encoded(records))
    assert {fault.rule for fault in found.faults} == {"orphan-result", "unanswered-call"}
    fixed = b"".join(found.repaired())
    assert b"a.txt" in fixed and checked("gemini-cli", fixed).faults == []
