"""Handoffs without the agents."""

import uuid
from itertools import count
from pathlib import Path

import dragoman
from dragoman import catalog
from dragoman.agents.adapter import AgentAdapter
from dragoman.agents.destination import Destination
from dragoman.handoffs.carry import hand_off
from dragoman.wire.source import Source
from tests.support.recordings import lay_out, recording


class Desk:
    """Conversations in a scratch home. Our own writers stand in for the agents here."""

    def __init__(self, home, project):
        self.home, self.project = home, project
        self._minutes = count()

    def restore(self, tool, scenario):
        lay_out(tool, scenario, self.home, self.project)
        return catalog.by_id(recording(tool, scenario).id)

    def hand(self, stored, tool, **options):
        now = f"2027-01-02T04:{next(self._minutes):02}:00Z"
        return hand_off(stored, tool, new_id=str(uuid.uuid4()), now=now, **options)

    def add(self, stored, *messages):
        """Carry a conversation on, in place."""
        codec = dragoman.codec_for(stored.tool)
        lowering, path = dragoman.Lowering(codec.target), Path(stored.path)
        fresh = Destination(str(uuid.uuid4()), "2027-01-02T05:00:00.000Z", str(self.project))
        lowered = AgentAdapter(codec.toolset, lowering).lowered(messages)
        records = codec.compose(fresh, lowered, lowering, Source.of(path.read_bytes()))
        path.write_bytes(
            b"".join(codec.encode(records)).replace(
                f'"{fresh.id}"'.encode(), f'"{stored.id}"'.encode()
            )
        )

    def turn(self, stored, name, tool="lookup", output="found"):
        call = dragoman.ToolUseContent(f"call_{name}", tool, {"what": name})
        self.add(
            stored,
            dragoman.UserMessage((dragoman.TextContent(f"ask {name}"),)),
            dragoman.AssistantMessage((call,)),
            dragoman.ToolResultMessage(
                call.id, dragoman.ToolResult((dragoman.TextContent(output),))
            ),
            dragoman.AssistantMessage((dragoman.TextContent(f"answer {name}"),)),
        )
