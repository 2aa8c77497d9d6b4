"""The mock refuses no request that a vendor was recorded to take, or that a recorded agent sent."""

import json

import pytest

from interop.agents.mock_model import anthropic, chat, gemini, responses
from interop.agents.mock_model.exchange import Request
from interop.agents.mock_model.server import api_at
from tests.support.recordings import RECORDINGS
from tests.support.samples import shared_files

APIS = {
    "anthropic": anthropic,
    "openai-chat": chat,
    "openai-responses": responses,
    "gemini": gemini,
}


@pytest.mark.parametrize(
    "path", shared_files("providers/recorded/*.jsonl", "providers/recorded-more/compatible.jsonl")
)
def test_what_a_vendor_took_breaks_no_rule(path):
    exchanges = [json.loads(line) for line in path.read_bytes().splitlines()]
    taken = [each for each in exchanges if each["status"] == 200 and each["request"]]
    assert taken
    for exchange in taken:
        body = exchange["request"]
        request = Request(body, exchange.get("model") or body.get("model", ""))
        refusals = APIS[exchange.get("api", path.stem)].refusals(request)
        # A vendor's real signature is one that the mock did not issue.
        assert [each for each in refusals if each.rule != "signature"] == [], exchange["source"]


def test_what_the_recorded_agents_sent_breaks_no_rule():
    paths = list(RECORDINGS.glob("*/*/resume-request.json"))
    assert paths
    for path in paths:
        resumed = json.loads(path.read_bytes())
        if "body" not in resumed:  # Its agent cannot be resumed.
            continue
        request = Request(resumed["body"], resumed["body"].get("model", "gemini-3"))
        assert list(api_at(resumed["path"]).refusals(request)) == [], path
