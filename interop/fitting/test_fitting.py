import json
import tempfile
from itertools import islice
from pathlib import Path

import pytest

import dragoman
from interop.agents.machine import Machine
from interop.fitting import count_tokens
from interop.fitting.samples import KINDS, numbers_csv, pieces
from tests.support.history import events_of_request
from tests.support.transcripts import texts


def write_history(path, outputs):
    """A request in which each turn reads one of the outputs."""
    messages = []
    for number, output in enumerate(outputs):
        call = {"type": "tool_use", "id": f"c{number}", "name": "fetch", "input": {"part": number}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
        messages += [
            {"role": "user", "content": f"Read part {number}."},
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
            {"role": "assistant", "content": f"I have read part {number}."},
        ]
    path.write_text(json.dumps({"max_tokens": 100, "messages": messages}))
    return path


@pytest.mark.parametrize(("budget", "length", "turns"), [(30_000, 3000, 80), (120_000, 30_000, 30)])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fitted_history_fills_two_thirds_to_all_of_its_budget(
    tmp_path, monkeypatch, kind, budget, length, turns
):
    monkeypatch.setenv("HOME", str(tmp_path))
    source = write_history(tmp_path / "request.json", islice(pieces(kind, length), turns))
    result = dragoman.handoff(source, to="pi", max_tokens=budget)
    share = count_tokens(texts("pi", result.path)) / budget
    print(f"{kind.__name__}: {share:.2f} of {budget}")
    assert "shorten-to-fit" in result.report.counts()
    assert 2 / 3 <= share <= 1


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["codex"])
def test_what_the_real_agent_sends_of_a_long_table_is_within_its_window(agent):
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder), agent)
        source = write_history(
            machine.home / "request.json", islice(pieces(numbers_csv, 22_000), 24)
        )
        request = machine.resume(agent, machine.handoff(source, agent)["id"])
        machine.close()
    sent = count_tokens(event.text for event in events_of_request(request))
    print(f"{agent} was sent {sent} tokens of history")
    assert 167_960 * 2 / 3 <= sent <= 167_960
