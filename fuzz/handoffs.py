"""Targets that need a home folder: the return trip, and OpenCode's database."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import dragoman
from dragoman import catalog
from dragoman.agents.store import SessionRef
from dragoman.formats import detect
from dragoman.wire.source import Source
from fuzz.oracles import ANYTHING, Unrefused, one_of
from fuzz.seeds import shortened, transcripts
from tests.support.desk import Desk
from tests.support.opencode import database_in, insert_rows
from tests.support.recordings import RECORDINGS
from tests.support.transcripts import dumped, events

_TABLES = ("session", "message", "part")
_FILE_TOOLS = ("claude-code", "codex", "gemini-cli", "pi")


def _empty_desk():
    home = Path.home()
    for path in home.iterdir():
        shutil.rmtree(path)
    (home / "shop").mkdir()
    return Desk(home, home / "shop")


def trip_seeds():
    return transcripts(*_FILE_TOOLS)


def return_trip(data):
    """After a turn in another tool, the whole history is back, and then that turn."""
    with Source.of(data) as source:
        tool = detect(source).name
    if tool not in _FILE_TOOLS:
        return
    desk = _empty_desk()
    (path := desk.project / "original.jsonl").write_bytes(data)
    options = {"cwd": os.fspath(desk.project), "policy": ANYTHING}
    other = one_of([name for name in _FILE_TOOLS if name != tool], data)
    away = desk.hand(SessionRef(tool, "", str(path), 0), other, **options).session
    with Unrefused():
        desk.turn(away, "new")
        back = events(tool, desk.hand(away, tool, **options).session.path)
    with catalog.open_stored(SessionRef(tool, "", str(path), 0)) as source:
        before = events(tool, source.read())
    assert [event.text for event in back[-2:]] == ["found", "answer new"], f"turn-lost: {back}"
    remaining = iter(back)
    assert all(event in remaining for event in before), f"history-lost: {before} became {back}"


def database_seeds():
    """A table and a row on each line, with the JSON in its `data` laid open to mutation."""
    for path in sorted(RECORDINGS.glob("opencode/*/rows.json")):
        tables = json.loads(path.read_bytes())
        rows = ((table, row) for table in _TABLES for row in tables[table][:12])
        yield dumped([[table, _opened(row)] for table, row in rows])


def _opened(row):
    return row | {"data": shortened(json.loads(row["data"]))} if "data" in row else row


def _cell(value):
    return json.dumps(value) if isinstance(value, dict | list) else value


def database(data):
    """Whatever rows it holds, each session is listed and handed off, or refused with a message."""
    desk = _empty_desk()
    (path := database_in(desk.home)).parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        for line in data.splitlines():
            # What SQLite would not store cannot be met.
            with suppress(ValueError, TypeError, AttributeError, OverflowError, sqlite3.Error):
                table, row = json.loads(line)
                if table in _TABLES and all(map(str.isidentifier, row)):
                    insert_rows(db, table, [{key: _cell(value) for key, value in row.items()}])
    for stored in dragoman.codec_for("opencode").store().conversations():
        target = one_of(_FILE_TOOLS, data)
        made = desk.hand(stored, target, cwd=os.fspath(desk.project), policy=ANYTHING).session
        with Unrefused():
            events(target, made.path)
