"""Droid does not resume without an account, so what is read is held to its turn's last request."""

import pytest

from dragoman import catalog
from interop.agents import scenarios
from interop.agents.programs import PROGRAMS
from tests.support.history import events_of_request
from tests.support.transcripts import events


def words(history):
    """Without signatures, and without the results that Droid rewords on sending."""
    reworded = {event.id for event in history if event.name in ("Create", "Edit")}
    return [
        (event.kind, event.text, event.failed)
        for event in history
        if event.kind != "signature" and not (event.kind == "result" and event.id in reworded)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["tools", "parallel"])
def test_the_history_read_is_what_droid_last_sent(machine, monkeypatch, scenario):
    conversation = getattr(scenarios, scenario)(machine, PROGRAMS["droid"])
    last = [each["body"] for each in machine.requests if (each["body"] or {}).get("tools")][-1]
    machine.enter(monkeypatch)
    with catalog.open_stored(catalog.by_id(conversation)) as source:
        *read, answer = words(events("droid", source.read()))
    assert read == words(events_of_request(last))
    assert answer[1] == scenarios.FIRST_ANSWER
