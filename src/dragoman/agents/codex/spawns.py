"""The events that tie a sub-agent's thread to the call that started it."""

from __future__ import annotations

from dragoman.agents.lines import objects_with
from dragoman.ir.json import Json
from dragoman.wire.source import Source


def spawn_in(event: Json) -> tuple[str, str] | None:
    """The thread that an event starts, and the id of its call."""
    match event.get("item", event) if type(event) is dict else None:
        case (
            {"kind": "started", "agent_thread_id": str(thread), "id": str(call)}
            | {"kind": "started", "agent_thread_id": str(thread), "event_id": str(call)}
            | {"tool": "spawn_agent", "receiver_thread_ids": [str(thread)], "id": str(call)}
            | {"new_thread_id": str(thread), "call_id": str(call)}
        ):
            return thread, call
    return None


def calls_by_thread(source: Source) -> dict[str, str]:
    events = (wire.get("payload") for wire in objects_with(source, b"_thread_id"))
    return dict(filter(None, map(spawn_in, events)))
