"""Damaged bodies: nothing is lost on the way back, and nothing but a clear error comes out."""

from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

import dragoman
from dragoman.api import check
from dragoman.ir import json
from dragoman.streams import convert_stream
from tests.providers.recorded import APIS, at, each_api, exchanges, streams
from tests.support.mutation import mutations

ANYTHING = dragoman.DegradePolicy.permissive()
EXAMPLES = 150


@cache
def small_bodies(api):
    bodies = [
        each[side] for each in exchanges(api) for side in ("request", "response") if side in each
    ]
    return [body for body in bodies if len(json.encode(body)) < 3000]


def damaged(bodies):
    return st.integers(0, len(bodies) - 1).flatmap(lambda index: mutations(bodies[index]))


@each_api
@settings(max_examples=EXAMPLES)
@given(data=st.data())
def test_a_damaged_body_round_trips_and_crosses(api, data):
    body = data.draw(damaged(small_bodies(api)))
    try:
        value = dragoman.lift(api, body)
    except dragoman.InputError:
        return
    back = dragoman.lower(api, value)
    assert json.equal(back.wire, body)
    assert back.report.is_lossless()
    assert dragoman.lift("ir", dragoman.lower("ir", value).wire) == value
    is_request = isinstance(value, dragoman.Conversation) and value.origin == api
    for fault in check(api, value) if is_request else ():
        at(body, fault.path)
    for target in set(APIS) - {api}:
        out = dragoman.lower(target, value, policy=ANYTHING)
        assert not json.holds_half_surrogate(out.wire)
        for step in out.report.steps:
            at(body, step.path)
        if is_request:
            assert check(target, out.wire) == []


@cache
def small_streams(api):
    lines = [data.splitlines() for data in streams(api) if len(data) < 9000]
    events = [
        [json.decode(line[5:]) for line in each if line.startswith(b"data: {")] for each in lines
    ]
    return [each for each in events if each]


@each_api
@settings(max_examples=EXAMPLES // 2)
@given(data=st.data())
def test_a_damaged_stream_gives_events_or_a_clear_error(api, data):
    events = data.draw(damaged(small_streams(api)))
    chunks = [b"data: %b\n\n" % json.encode(event) for event in events]
    for target in set(APIS) - {api}:
        try:
            output = list(convert_stream(chunks, source=api, target=target, policy=ANYTHING))
        except dragoman.DragomanError:
            continue
        assert output and all(event.endswith(b"\n") for event in output)
