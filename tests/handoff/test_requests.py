"""An API request that is handed off is held to the same rules as one that is converted."""

import json
from pathlib import Path

from tests.support.command import dragoman


def hand_off(tmp_path, request, status=0):
    path = tmp_path / "request.json"
    path.write_text(json.dumps(request))
    return dragoman("handoff", path, "--to", "codex", "--json", status=status)


def test_half_a_surrogate_pair_is_replaced_and_reported(desk, tmp_path):
    done = hand_off(tmp_path, {"messages": [{"role": "user", "content": "cut \ud83d"}]})
    answer = json.loads(done.stdout)
    written = Path(answer["path"]).read_text("utf-8")
    assert "cut \ufffd" in written and "\\ud83d" not in written
    assert "replace-half-surrogate" in answer["report"]["counts"]


def test_history_that_a_provider_holds_is_refused(desk, tmp_path):
    done = hand_off(tmp_path, {"input": "Go on", "previous_response_id": "resp_1"}, 1)
    assert b"a previous response" in done.stderr
