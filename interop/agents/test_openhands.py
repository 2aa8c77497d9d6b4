"""Why OpenHands is only read, and how it replays a condensation."""

import json

import pytest

from dragoman import catalog
from interop.agents import scenarios
from tests.support.history import before_resuming, events_of_request
from tests.support.transcripts import events

pytestmark = pytest.mark.slow


def event_files(machine):
    return sorted(machine.home.glob(".openhands/conversations/*/events/*.json"))


def test_a_stored_system_prompt_replaces_its_own_and_without_one_nothing_is_sent(machine):
    program = machine.use("openhands")
    conversation = scenarios.plain(machine, program)
    path = event_files(machine)[0]
    event = json.loads(path.read_bytes())
    event["system_prompt"]["text"], event["dynamic_context"] = "Ours.", None
    path.write_text(json.dumps(event))
    system = machine.resume("openhands", conversation)["messages"][0]
    assert "Ours." in json.dumps(system) and len(json.dumps(system)) < 200

    prompt = json.loads(event_files(machine)[1].read_bytes())
    path.write_text(json.dumps(prompt | {"id": event["id"]}))
    assert machine.run("openhands", *program.resume(conversation, "Go on."))[1] == []


def test_a_condensation_is_read_as_it_is_sent(machine, monkeypatch):
    conversation = scenarios.parallel(machine, machine.use("openhands"))
    files = event_files(machine)
    id = "00000000-0000-4000-8000-000000000001"
    condensation = {
        "kind": "Condensation",
        "id": id,
        "source": "environment",
        "forgotten_event_ids": [json.loads(path.read_bytes())["id"] for path in files[2:-1]],
        "summary": "The cart was read.",
        "summary_offset": 2,
        "llm_response_id": "none",
    }
    files[0].with_name(f"event-{len(files):05}-{id}.json").write_text(json.dumps(condensation))
    machine.enter(monkeypatch)
    read = events("openhands", catalog.open_stored(catalog.by_id(conversation)).read())
    assert [each.kind for each in read] == ["user", "user", "assistant"]
    assert read == before_resuming(events_of_request(machine.resume("openhands", conversation)))
