"""Any valid message, lowered to any revision, is valid there with its changes told, or refused."""

from random import Random

import pytest
from msgspec.structs import replace

import dragoman
from dragoman.ir import json
from dragoman.lowering.policy import DegradePolicy
from dragoman.mcp import metadata
from tests.mcp import official
from tests.mcp.generated import Generator
from tests.mcp.official import REVISIONS
from tests.support.samples import needs_shared

ROUNDS = 10
QUESTIONS = ("sampling/createMessage", "elicitation/create")
MOVES = {
    "title-to-annotations",
    "wrap-error-code",
    "default-to-description",
    "multi-select-to-booleans",
    "structured-content-to-text",
    "wrap-structured-content",
}
"""Rules that put a member elsewhere in its object."""


def without_frame(message):
    """What a stateless revision puts on every message is spelling, and gets no step."""
    if "result" in message:
        frame = (metadata.COMPLETE | metadata.UNCACHED).items()
        return message | {
            "result": {k: v for k, v in message["result"].items() if (k, v) not in frame}
        }
    if "method" not in message or message["method"] in QUESTIONS:
        return message
    meta = metadata.meta_of(message.get("params"))
    meta = {
        k: v
        for k, v in meta.items()
        if k != metadata.VERSION and (k, v) != (metadata.CAPABILITIES, {})
    }
    return message | {"params": message.get("params", {}) | {"_meta": meta}}


def changes(before, after, path=""):
    """The place of each difference."""
    if type(before) is type(after) is dict:
        for key in before | after:
            yield from changes(before.get(key, ...), after.get(key, ...), json.pointer(path, key))
    elif type(before) is type(after) is list and len(before) == len(after):
        for at, pair in enumerate(zip(before, after, strict=True)):
            yield from changes(*pair, f"{path}/{at}")
    elif not json.equal(before, after):
        yield path


def is_told(place, step):
    """Whether a step is about that place, something around it, or something within it."""
    named = step.path.rpartition("/")[0] if step.rule in MOVES else step.path
    return f"{place}/".startswith(f"{named}/") or named.startswith(f"{place}/")


def lower(wire, method, source, target, policy):
    """A question's params go alone, as the bridge takes them into and out of a round."""
    value = dragoman.lift(f"mcp@{source}", wire, method=method)
    if wire.get("method") not in QUESTIONS:
        lowered = dragoman.lower(f"mcp@{target}", value, policy=policy)
        return lowered.wire, lowered.report.steps
    lowered = dragoman.lower(f"mcp@{target}", value.params, policy=policy)
    steps = [replace(step, path=f"/params{step.path}") for step in lowered.report.steps]
    return wire | {"params": lowered.wire}, steps


def check_lowering(wire, method, source, target, policy):
    """Whether the message was carried."""
    try:
        lowered, steps = lower(wire, method, source, target, policy)
    except dragoman.LowerError:
        assert target != source
        return False
    official.check_message(target, lowered, method)
    changed = list(changes(without_frame(wire), without_frame(lowered)))
    assert not [place for place in changed if not any(is_told(place, step) for step in steps)]
    assert bool(steps) == bool(changed)
    assert target != source or json.equal(lowered, wire)
    return True


@needs_shared
@pytest.mark.parametrize("source", REVISIONS)
def test_generated_messages(source):
    outcomes = []
    for seed in range(ROUNDS):
        policy = DegradePolicy.permissive() if seed % 2 else DegradePolicy()
        for wire, method in Generator(source, Random(seed)).messages():
            official.check_message(source, wire, method)
            outcomes += [
                check_lowering(wire, method, source, target, policy) for target in REVISIONS
            ]
    assert sum(outcomes) > 0.7 * len(outcomes)


def test_a_cancellation_of_no_request_is_refused_where_it_must_name_one():
    wire = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"reason": "late"}}
    cancellation = dragoman.lift("mcp@2025-11-25", wire)
    for target in set(REVISIONS) - {"2025-11-25"}:
        with pytest.raises(dragoman.LowerError, match="anonymous-cancellations"):
            dragoman.lower(f"mcp@{target}", cancellation)


def test_a_list_answer_becomes_the_boxes_of_the_older_form():
    wire = {"action": "accept", "content": {"hue": ["red", "tan"], "hue.red": 1}}
    answer = dragoman.lift("mcp@2025-11-25", wire, method="elicitation/create")
    content = dragoman.lower("mcp@2025-06-18", answer).wire["content"]
    assert content == {"hue.red_": True, "hue.tan": True, "hue.red": 1}


def test_a_log_record_may_hold_null():
    wire = {
        "jsonrpc": "2.0",
        "method": "notifications/message",
        "params": {"level": "info", "data": None},
    }
    assert dragoman.lower("mcp@2024-11-05", dragoman.lift("mcp@2025-11-25", wire)).wire == wire
