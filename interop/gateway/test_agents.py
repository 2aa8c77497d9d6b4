"""Real agents under `dragoman run`, with the strict mock as their provider."""

import json
from threading import Thread
from time import sleep

import pytest

from dragoman.gateway.redirects import AGENTS
from interop.agents.mock_model import Mock, anthropic, conversation
from interop.agents.mock_model.exchange import Reply
from interop.agents.programs import PROGRAMS
from interop.gateway.running import KEY, MODELS, run_agent

pytestmark = pytest.mark.slow

OWN_APIS = {
    "claude-code": "anthropic",
    "codex": "responses",
    "gemini-cli": "gemini",
    "opencode": "anthropic",
    "pi": "anthropic",
}
SHOWS_REASONING = {
    "claude-code": ["--output-format", "stream-json", "--verbose"],
    "codex": ["--json"],
    "opencode": ["--thinking"],
    "pi": ["--mode", "json"],
}
"""The arguments with which an agent prints reasoning. Gemini CLI does so only on its screen."""
THOUGHT, ANSWER = "I should run the command.", "All finished."


def take_a_turn(machine, agent, api, mock, arguments=None):
    model, path = MODELS[api]
    arguments = arguments or PROGRAMS[agent].start("Go on.")
    if "--model" in arguments:  # oh-my-pi's would name the mock itself.
        arguments = arguments[2:]
    return run_agent(machine, agent, model, mock.url + path, arguments)


def mock_for(agent, script, **options):
    return Mock(script, key=KEY, is_side=PROGRAMS[agent].is_side_request, **options)


def turns(mock):
    return [request["body"] for request in mock.requests if not request["side"]]


def without_cache_marks(value):
    """Claude Code spells a text as a block only while it has a mark."""
    if isinstance(value, dict):
        if isinstance(value.get("content"), str):
            value = value | {"content": [{"type": "text", "text": value["content"]}]}
        return {key: without_cache_marks(value[key]) for key in value if key != "cache_control"}
    return list(map(without_cache_marks, value)) if isinstance(value, list) else value


def prefix(body, length):
    """What a provider's cache goes by: the tools, the system text, and the first messages."""
    keys = ("tools", "system", "instructions", "systemInstruction", "prompt_cache_key")
    return without_cache_marks([*map(body.get, keys), conversation(body)[:length]])


@pytest.mark.parametrize("api", MODELS)
@pytest.mark.parametrize("agent", OWN_APIS)
def test_a_tool_loop_with_thinking(machine, agent, api):
    program = PROGRAMS[agent]
    script = [
        {"blocks": [{"thinking": THOUGHT}, program.shell("echo one >> ran.txt")]},
        {"blocks": [{"thinking": "Once more."}, program.shell("echo two >> ran.txt")]},
        {"blocks": [{"thinking": "It ran."}, {"text": ANSWER}]},
    ]
    arguments = [*program.start("Go on."), *SHOWS_REASONING.get(agent, ())]
    with mock_for(agent, script) as mock:  # It refuses a signature that is missing or changed.
        status, out, err = take_a_turn(machine, agent, api, mock, arguments)
    assert status == 0 and ANSWER in out, out + err
    assert (machine.project / "ran.txt").read_text().split() == ["one", "two"]
    assert THOUGHT in out or agent not in SHOWS_REASONING
    first, second, third = turns(mock)
    returned = json.dumps(conversation(third))
    if api == "gemini":
        assert returned.count("thoughtSignature") >= 2 and "skip_thought" not in returned
    else:
        assert THOUGHT in returned
        assert api == "chat" or "signature" in returned or "encrypted_content" in returned
    for earlier, later in ((first, second), (second, third)):
        length = len(conversation(earlier))
        assert prefix(earlier, length) == prefix(later, length)
    if api == "anthropic":
        assert "cache_control" in json.dumps(third)


@pytest.mark.parametrize("agent", [*sorted(AGENTS.keys() - OWN_APIS.keys()), "opencode-2"])
def test_a_further_agent_is_redirected(machine, agent):
    program = PROGRAMS[agent]
    calls = (
        [{"blocks": [{"thinking": THOUGHT}, program.shell("echo one")]}] if agent != "aider" else []
    )
    with mock_for(agent, [*calls, {"blocks": [{"text": ANSWER}]}]) as mock:
        status, out, err = take_a_turn(machine, agent, "chat", mock)
    assert status == 0 and ANSWER in out, out + err


@pytest.mark.parametrize(
    ("agent", "api"),
    [("claude-code", "gemini"), ("codex", "anthropic"), ("opencode", "chat"), ("pi", "responses")],
)
def test_an_overflow_makes_the_agent_compact(machine, agent, api):
    """Gemini CLI does not, even with its own vendor. Codex does so at its next turn."""
    program, summary = PROGRAMS[agent], "<summary>The gist of it all.</summary>"
    bulk = [{"blocks": [program.shell(f"seq -s ' ' {n}0000 {n}3500")]} for n in range(1, 8)]
    says_summary = [{"blocks": [{"text": summary}], "side": side} for side in (False, True)] * 4
    with mock_for(agent, [*bulk, {"fail": "overflow"}, *says_summary]) as mock:
        take_a_turn(machine, agent, api, mock)
        if agent == "codex":
            resume = program.resume(program.conversations(machine)[-1], "Again.")
            take_a_turn(machine, agent, api, mock, resume)
    overflowing, *_, last = (json.dumps(conversation(each)) for each in turns(mock)[len(bulk) :])
    assert "10000 13500" in overflowing and "10000 13500" not in last
    assert "The gist of it all." in last


@pytest.mark.parametrize("agent", ["codex", "gemini-cli"])
@pytest.mark.parametrize("stop_reason", ["schema_enforcement_failed", "max_tokens"])
def test_a_call_that_was_discarded_or_cut_is_not_run(machine, agent, stop_reason, monkeypatch):
    real_reply = anthropic.reply

    def reply(*arguments):
        whole, events = real_reply(*arguments)
        ending = f'"stop_reason": "{stop_reason}"'
        return Reply(whole, [e.replace('"stop_reason": "tool_use"', ending) for e in events])

    monkeypatch.setattr(anthropic, "reply", reply)
    with mock_for(agent, [{"blocks": [PROGRAMS[agent].shell("echo one >> ran.txt")]}]) as mock:
        take_a_turn(machine, agent, "anthropic", mock)
    assert not mock.steps and not (machine.project / "ran.txt").exists()


@pytest.mark.parametrize("agent", ["codex", "gemini-cli"])
def test_a_lasting_error_in_a_stream_is_shown_and_not_retried(machine, agent, monkeypatch):
    error = {"type": "invalid_request_error", "message": "This request cannot be served."}
    event = f"event: error\ndata: {json.dumps({'type': 'error', 'error': error})}\n\n"
    monkeypatch.setattr(anthropic, "error_event", lambda _: event)
    with mock_for(agent, [{"fail_after": 3, "pause": 0.2}]) as mock:
        _, out, err = take_a_turn(machine, agent, "anthropic", mock)
    assert error["message"] in out + err and len(turns(mock)) == 1


@pytest.mark.parametrize("agent", OWN_APIS)
def test_keep_alives_do_not_disturb_the_agent(machine, agent):
    script = [{"blocks": [{"text": ANSWER}], "hold_after": 2}]
    with mock_for(agent, script) as mock:
        Thread(target=lambda: mock.holding.wait(100) and (sleep(12), mock.release())).start()
        _, out, err = take_a_turn(machine, agent, "chat", mock)
    assert ANSWER in out and len(turns(mock)) == 1, out + err


def test_claude_code_prints_an_answer_that_a_signature_follows(machine):
    """Gemini signs the empty last piece of its text."""
    blocks = [{"text": ANSWER}, {"raw": {"text": "", "thoughtSignature": "c2ln"}}]
    with mock_for("claude-code", [{"blocks": blocks}]) as mock:
        _, out, _ = take_a_turn(machine, "claude-code", "gemini", mock)
    assert ANSWER in out and len(turns(mock)) == 1
