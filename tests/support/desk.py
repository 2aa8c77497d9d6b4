"""Handoffs without the agents."""

import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dragoman
from dragoman import catalog
from dragoman.agents.adapter import AgentAdapter
from dragoman.agents.destination import Destination
from dragoman.wire.source import Source
from tests.support.recordings import lay_out, recording


class Desk:
    """Conversations in a scratch home. Our own writers stand in for the agents here."""

    def __init__(self, home, project):
        self.home, self.project = home, project
        self._time = datetime.now(UTC)

    def restore(self, tool, scenario):
        lay_out(tool, scenario, self.home, self.project)
        return catalog.by_id(recording(tool, scenario).id)

    def hand(self, stored, tool, **options):
        return dragoman.handoff(stored, to=tool, now=self._now(), **options)

    def _now(self):
        """The present, but never the same millisecond twice."""
        self._time = max(datetime.now(UTC), self._time + timedelta(milliseconds=1))
        return self._time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def add(self, stored, *messages):
        """Carry a conversation on, in place."""
        codec = dragoman.codec_for(stored.tool)
        lowering, path = dragoman.Lowering(codec.target), Path(stored.path)
        fresh = Destination(str(uuid.uuid4()), self._now(), str(self.project))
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
