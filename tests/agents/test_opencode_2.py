"""OpenCode 2: its messages, and its tables beside those of OpenCode 1."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings

import dragoman
from dragoman import catalog
from dragoman.agents.destination import Destination
from dragoman.agents.replay import unreported
from dragoman.checking.check import check, repair
from dragoman.ir.json import equal
from dragoman.wire.source import Source
from tests.support.command import in_process
from tests.support.history import before_resuming, events_of_request
from tests.support.mutation import mutations
from tests.support.opencode import build_database, database_in
from tests.support.recordings import RECORDINGS, SHOP, lay_out, recording, recordings
from tests.support.systems import install_program
from tests.support.transcripts import dumped, events, replayed, texts

CODEC = dragoman.codec_for("opencode")
TOOLS = recording("opencode-2", "tools")
NEW = Destination("3f0c8f0e-58a1-4c53-9d0c-6f1f6f0f7a11", "2027-01-01T06:00:00.000Z", "/new")


def user(text, **more):
    return {"type": "user", "text": text, **more}


def reply(*content, **more):
    items = [{"type": "text", "text": each} if type(each) is str else each for each in content]
    return {"type": "assistant", "content": items, **more}


def call(id, **state):
    return {"type": "tool", "id": id, "name": "read", "state": {"input": {}, **state}}


def export(*messages, **info):
    numbered = [{"id": f"msg_{n}", "time": {"created": n}} | m for n, m in enumerate(messages)]
    return {
        "info": {"id": "ses_1", "location": {"directory": "/old"}, **info},
        "messages": numbered,
    }


def said(document, compactions=None):
    return texts("opencode", dumped(document), compactions)


EVERY_KIND = export(
    user(
        "Look",
        skills=[{"id": "s", "name": "tidy", "text": "Be neat."}],
        files=[{"data": "aGk=", "mime": "text/plain", "source": {"type": "inline"}, "name": "a"}],
    ),
    reply(
        {"type": "reasoning", "text": "Hm", "native": {"signature": "A"}},
        call("a", status="running"),
        call("b", status="error", error={"type": "tool.execution", "message": "no"}),
        call("c", status="completed", content=[{"type": "text", "text": "yes"}]),
    ),
    {"type": "shell", "command": "ls", "status": "exited", "output": {"output": "x"}},
    {"type": "synthetic", "text": "The server restarted."},
    {"type": "system", "text": "The instructions changed."},
    {"type": "idle", "outcome": "succeeded"},
)


@pytest.mark.parametrize("recorded", recordings("opencode-2"), ids=str)
def test_the_history_is_what_it_sent_on_resuming(recorded):
    sent = before_resuming(events_of_request(recorded.request))
    assert [each[:2] for each in events("opencode", recorded.path)] == [each[:2] for each in sent]


@pytest.mark.parametrize("recorded", recordings("opencode-2"), ids=str)
def test_its_rows_open_as_its_export(home, recorded):
    lay_out("opencode-2", recorded.scenario, home, SHOP)
    opened = catalog.open_stored(catalog.by_id(recorded.id)).document()
    assert equal(opened, json.loads(recorded.path.read_bytes()))


def test_every_kind_of_message_is_read():
    assert said(EVERY_KIND) == [
        *("Be neat.", "Look", "Attached file: a\n\nhi", "A", "{}", "{}", "{}"),
        *("[Tool execution was interrupted]", "no", "yes"),
        "The following shell command was executed by the user:\n\nCommand:\nls\n\nOutput:\nx",
        "The server restarted.",
    ]


@settings(max_examples=300)
@given(mutations(EVERY_KIND))
def test_any_document_comes_back_equal_and_can_be_read_and_repaired(document):
    lifted = dragoman.lift("ir", dragoman.lower("ir", dragoman.lift("opencode", document)).wire)
    assert equal(dragoman.lower("opencode", lifted).wire, document)
    if CODEC.recognises(document):
        said(document)
        assert repair(CODEC, Source.of(dumped(document)))[1] == []


def test_a_compaction_applies_unless_only_its_provider_can_read_it():
    summary = {"type": "compaction", "status": "completed", "summary": "So far"}
    document = export(user("old"), reply("older"), summary, user("new"))
    checkpoint, new = said(document)
    assert "<summary>\nSo far\n</summary>" in checkpoint and new == "new"
    assert said(document, 0) == ["old", "older", checkpoint, "new"]
    document["messages"][2]["native"] = {"messages": []}
    assert said(document) == ["old", "older", "new"]


def test_a_revert_is_carried_out_and_a_return_takes_new_ids():
    document = export(user("a"), reply("b"), user("c"), revert={"messageID": "msg_2"})
    assert said(document) == ["a", "b"]
    records = CODEC.compose(NEW, (), unreported(), Source.of(dumped(document)))
    adopted = json.loads(b"".join(CODEC.encode(records)))
    assert said(adopted) == ["a", "b"]
    assert "revert" not in adopted["info"] and "msg_1" not in json.dumps(adopted)


def test_plan_mode_is_known():
    source = Source.of(dumped(export(user("a"), reply("b", agent="plan"))))
    assert CODEC.replay_source(source, unreported()).state.mode == "plan mode"


@pytest.fixture
def second(home, monkeypatch):
    """The codec, with a program on PATH that says that it is OpenCode 2."""
    install_program(home, "opencode", "print('opencode v2.2.5')")
    monkeypatch.setenv("PATH", str(home))
    return CODEC.as_installed()


@pytest.mark.parametrize("recorded", recordings("claude-code", "codex", "opencode"), ids=str)
def test_what_is_written_for_it_reads_back_and_has_no_fault(second, recorded):
    lowering = dragoman.Lowering(second.target)
    with Source.open(recorded.path) as source:
        replay = dragoman.codec_for(recorded.tool).replay_source(source, lowering)
        data = b"".join(second.write(replay, lowering))
    assert "location" in json.loads(data)["info"]
    assert check(CODEC, Source.of(data)).faults == []
    before, after = (
        [(each.kind, each.failed) for each in found if each.kind in ("call", "result", "image")]
        for found in (events(recorded.tool, recorded.path), events("opencode", data))
    )
    assert after == before


def test_a_session_of_the_other_version_is_not_imported(second):
    with pytest.raises(dragoman.RefusedError, match="OpenCode 1, and OpenCode 2 is installed"):
        second.store().install(NEW, [recording("opencode", "plain").path.read_bytes()])


@pytest.fixture
def upgraded(home):
    """A database in which OpenCode 2 has carried on a session of OpenCode 1. Gives its id."""
    (id,) = build_database(home, "plain")
    script = (RECORDINGS / "opencode-2/tools/opencode.db.sql").read_text("utf-8")
    change(home, "DROP TABLE IF EXISTS session_message;" + script.replace(TOOLS.id, id))
    change(home, "CREATE TABLE kv (key, value, time_created)")
    completed = """('migration.v1-v2', '{"phase":"completed"}', max(time_updated) + 1)"""
    change(home, f"INSERT INTO kv SELECT {completed[1:-1]} FROM session")
    return id


def change(home, script):
    with closing(sqlite3.connect(database_in(home))) as db:
        db.executescript(script)


def last_text():
    (row,) = dragoman.sessions(all=True)
    return row.conversation().messages[-1].content[0].text


def test_after_an_upgrade_the_copy_that_was_last_written_is_read(home, upgraded):
    assert last_text() == "The cart holds two apples."
    change(home, "UPDATE session SET time_updated = (SELECT time_updated + 1 FROM session_v2)")
    old = replayed("opencode", recording("opencode", "plain").path)[0]
    assert last_text() == old.messages[-1].content[0].text


def test_a_session_deleted_after_the_upgrade_stays_deleted(home, upgraded):
    change(home, "DELETE FROM session_v2")
    assert dragoman.sessions(all=True) == []


def test_tables_of_a_later_version_are_named_and_the_other_agents_still_listed(home, upgraded):
    change(home, "CREATE TABLE session_v3 (id)")
    lay_out("pi", "tools", home, SHOP)
    printed = in_process("list", "--all", "--json")
    assert [row["tool"] for row in json.loads(printed.out)] == ["pi"]
    assert "version 3 of OpenCode's tables" in printed.err
    assert "version 3" in CODEC.store().unknown_version()


def test_content_and_files_in_tables_of_their_own_are_put_back(home):
    lay_out("opencode-2", "image", home, SHOP)
    recorded, digest = recording("opencode-2", "image"), "ab" * 32
    change(
        home,
        f"""
        INSERT INTO blob VALUES ('{digest}', 'image/png', 2, NULL, NULL, X'6869', 0);
        UPDATE session_message SET data = json_set(json_remove(data, '$.files[0].data'),
            '$.files[0].uri', 'media:{digest}') WHERE type = 'user';
        INSERT INTO session_part SELECT id, session_id, 0, 'text', NULL, 0, 0,
            '{{"type":"text","text":"A part"}}' FROM session_message WHERE type = 'assistant';
        """,
    )
    data = catalog.open_stored(catalog.by_id(recorded.id)).read()
    assert texts("opencode", data)[1:] == ["aGk=", "A part"]
