"""The cases in reply_cases/: a reply, and what a client of every other API must get of it.

A case has `from`, and a `reply` or a `stream` with one event on each line. It is converted whole
and as a stream. What it does not name of these must be absent:

- `text`, or `texts` that must be kept apart; `reasoning`; `calls`, as pairs of name and arguments
- `stop`: the stop reason, which is `tool_use` if there are calls
- `error`: its kind, and perhaps its `status` and `retry_after`

It may also have the counts of `usage`, and a `rule` that must be in the report. With `may_fail`, a
stream that has begun a call may end in an error instead. With `broke_off`, only a stream can.
"""

import random
import tomllib
from pathlib import Path

import pytest

import dragoman
from dragoman.ir import json
from dragoman.streams import assemble, convert_stream, to_stream
from tests.providers.events import calls_to_run, parsed, sse
from tests.providers.recorded import APIS, at

CASES = {
    f"{path.stem}: {name}": case
    for path in sorted(Path(__file__).with_name("reply_cases").glob("*.toml"))
    for name, case in tomllib.loads(path.read_text(encoding="utf-8")).items()
}
KEYS = {"from", "reply", "stream", "text", "texts", "reasoning", "calls", "stop", "error", "status"}
KEYS |= {"retry_after", "usage", "rule", "may_fail", "broke_off"}

each_crossing = pytest.mark.parametrize(
    ("case", "target"),
    [
        pytest.param(case, target, id=f"{name}, to {target}")
        for name, case in CASES.items()
        for target in APIS
        if target != case["from"]
    ],
)


def stream_of(case):
    return sse(*[line.encode() for line in case["stream"].splitlines()])


def response_of(case):
    if "stream" in case:
        return assemble(case["from"], stream_of(case))
    return dragoman.lift(case["from"], json.decode(case["reply"]))


def check_reply(case, target, got):
    if "error" in case:
        # Gemini has a stop reason for a reply that failed.
        assert (got.error.kind if got.error else got.stop_reason) in (case["error"], "error")
        if target == "gemini" and "status" in case:
            assert (got.error.status, got.error.retry_after) == (
                case["status"],
                case.get("retry_after"),
            )
        return
    assert got.error is None
    assert got.stop_reason == ("tool_use" if "calls" in case else case["stop"])
    texts = [block.text for block in got.content if block.tag == "text" and block.text]
    if "texts" in case:
        assert texts in (case["texts"], ["\n\n".join(case["texts"])])
    else:
        assert got.text == case.get("text", "")
    thoughts = [block.text for block in got.content if block.tag == "thinking"]
    assert "".join(thoughts) == case.get("reasoning", "")
    for name, count in case.get("usage", {}).items():
        assert getattr(got.usage, f"{name}_tokens") == count


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_reply_returns_to_its_own_api_unchanged(case):
    assert case.keys() <= KEYS
    api, response = case["from"], response_of(case)
    stored = dragoman.lift("ir", dragoman.lower("ir", response).wire)
    assert stored == response
    if "reply" in case:
        out = dragoman.lower(api, stored)
        assert json.equal(out.wire, json.decode(case["reply"]))
        assert out.report.steps == []


@each_crossing
def test_a_reply_crosses_whole(case, target):
    out = dragoman.lower(target, response_of(case))
    got = dragoman.lift(target, out.wire)
    check_reply({"stop": "length"} if "broke_off" in case else case, target, got)
    calls = [[call.name, call.arguments()] for call in got.tool_calls]
    assert calls == json.decode(case.get("calls", "[]"))
    assert len({call.id for call in got.tool_calls}) == len(calls)
    assert "rule" not in case or case["rule"] in out.report.counts()
    for step in out.report.steps if "reply" in case else ():
        at(json.decode(case["reply"]), step.path)


@each_crossing
def test_a_reply_crosses_as_a_stream(case, target):
    if "stream" in case:
        stream = convert_stream(stream_of(case), source=case["from"], target=target)
    else:
        stream = to_stream(target, response_of(case))
    events = list(stream)
    got, calls = assemble(target, events), calls_to_run(target, parsed(events))
    if "may_fail" in case and got.error is not None and target != "gemini":
        assert calls == []
    else:
        check_reply(case, target, got)
        assert calls == json.decode(case.get("calls", "[]"))
    assert "rule" not in case or case["rule"] in stream.report.counts()


@pytest.mark.parametrize("target", APIS)
def test_events_that_are_lost_repeated_or_swapped_never_release_an_unsafe_call(target):
    generator = random.Random(0)
    cases = [case for case in CASES.values() if "stream" in case and case["from"] != target]
    for case in cases * 12:
        lines = case["stream"].splitlines()
        for _ in range(generator.randint(1, 2)):
            line = generator.choice(lines)
            if len(lines) > 1 and generator.random() < 0.6:
                lines.remove(line)
            if generator.random() < 0.6:
                lines.insert(generator.randrange(len(lines) + 1), line)
        stream = convert_stream(sse(*map(str.encode, lines)), source=case["from"], target=target)
        try:
            calls = calls_to_run(target, parsed(stream))
        except dragoman.InputError:
            continue
        whole = dragoman.lift(target, dragoman.lower(target, stream.response).wire)
        allowed = [[call.name, call.arguments()] for call in whole.tool_calls]
        assert all(call in allowed for call in calls), lines


def test_what_a_stream_of_the_replys_own_api_lacks_is_reported():
    block = {"type": "text", "text": "Rain.", "citations": [{"type": "char_location"}]}
    body = {"id": "m", "role": "assistant", "content": [block], "stop_reason": "end_turn"}
    stream = to_stream("anthropic", dragoman.lift("anthropic", body))
    assert "withhold-extension" in stream.report.counts()
