"""What the samples of all APIs share."""

import base64
import json

from tests.support.sharing import PIXEL

PNG = PIXEL
PDF = base64.b64encode(b"%PDF-1.4\n% A table of the tides\n%%EOF\n").decode()
SYSTEM = "You advise sailors. Be brief."
QUESTION = "When is high tide at Brest, and at Cádiz?"
ANSWER = "At 06:12 in Brest; Cádiz has no data."
THOUGHT = "Two ports, so two calls."
SCHEMA = {
    "type": "object",
    "properties": {"port": {"type": "string"}},
    "required": ["port"],
    "additionalProperties": False,
}
TOOL = {"name": "tides", "description": "Gives the tides of a port."}


def exchange(name, request, status=200, **more):
    return {"source": name, "status": status, "request": request, **more}


def data_events(*events, line_end="\n"):
    """Server-sent events that have only data."""
    return "".join(f"data: {json.dumps(event)}{line_end * 2}" for event in events)


def named_events(*events):
    """Server-sent events, each named after its `type`."""
    return "".join(f"event: {event['type']}\n{data_events(event)}" for event in events)
