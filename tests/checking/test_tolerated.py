"""What the tools write themselves, and their APIs take back, is no fault."""

import json

import pytest

from dragoman.checking.check import check
from dragoman.formats import codec_for
from dragoman.wire.source import Source
from tests.support.recordings import recording

CALL = {"type": "custom_tool_call", "call_id": "call_9", "name": "exec", "input": "1"}
SILENT = [{"type": "input_text", "text": "Script completed"}, {"type": "input_text", "text": ""}]
SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Ok"}]}


@pytest.mark.parametrize(
    "items",
    [
        [CALL, {"type": "custom_tool_call_output", "call_id": "call_9", "output": SILENT}],
        [{"type": "reasoning", "summary": [], "encrypted_content": None}, SAID],
    ],
)
def test_codex_may_hold_empty_output_and_empty_reasoning(items):
    record = {"timestamp": "2026-03-01T09:00:00.000Z", "type": "response_item"}
    lines = [json.dumps(record | {"payload": item}) + "\n" for item in items]
    data = recording("codex", "tools").path.read_bytes() + "".join(lines).encode()
    assert check(codec_for("codex"), Source.of(data)).faults == []
