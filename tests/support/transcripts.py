"""Reading transcripts in tests."""

import json
from pathlib import Path

import dragoman
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source
from tests.support.history import events_of_messages


def parsed(data):
    """A file's JSON, by the standard library: one document, or the list of its lines."""
    try:
        return json.loads(data)
    except ValueError:
        return [json.loads(line) for line in data.split(b"\n") if line.strip()]


def dumped(wire):
    lines = wire if isinstance(wire, list) else [wire]
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def replayed(tool, data, compactions=None):
    """The conversation in bytes or at a path, and the rules that reading it took."""
    codec = dragoman.codec_for(tool)
    lowering = Lowering(codec.target)
    with Source.of(data) if isinstance(data, bytes) else Source.open(data) as source:
        return codec.replay_source(source, lowering, compactions).collected(), lowering.report


def events(tool, data, compactions=None):
    return events_of_messages(replayed(tool, data, compactions)[0].messages)


def texts(tool, data, compactions=None):
    return [event.text for event in events(tool, data, compactions)]


def leave_calls_open(tool, path):
    """Cut a file after the first line that makes a call, as if its tool had been killed there."""
    kept = b""
    for line in Path(path).read_bytes().splitlines(keepends=True):
        record = json.loads(line)
        for call in record.get("toolCalls", ()):
            call.pop("result", None)
        kept += dumped(record)
        if any(event.kind == "call" for event in events(tool, kept)):
            break
    Path(path).write_bytes(kept)
