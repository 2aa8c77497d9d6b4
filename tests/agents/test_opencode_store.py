"""OpenCode's database and settings. Imports are tested with the real program, under `interop`."""

import json
import sqlite3
from contextlib import closing

import pytest

from dragoman.agents.destination import Destination
from dragoman.agents.replay import unreported
from dragoman.errors import InputError, RefusedError
from dragoman.formats import codec_for
from dragoman.ir.json import equal
from tests.support.opencode import build_database, database_in
from tests.support.recordings import RECORDINGS, SHOP
from tests.support.systems import posix_only

CODEC = codec_for("opencode")
HOME = CODEC.store()


@pytest.fixture
def destination(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / ".git").mkdir()
    return Destination("an id", "2027-01-01T06:00:00.000Z", str(tmp_path))


def files_beside(database):
    return {path.name: path.read_bytes() for path in database.parent.iterdir()}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_each_session_opens_as_its_export_and_nothing_changes(home):
    build_database(home)
    before = files_beside(database_in(home))
    mains = list(HOME.conversations(SHOP))
    found = [*mains, *(child for main in mains for child in HOME.subagents(main))]
    exports = {path.name[:30]: path for path in RECORDINGS.glob("opencode/*/*.export.json")}
    assert {stored.id for stored in found} == exports.keys()
    for stored in found:
        assert equal(HOME.open(stored).document(), json.loads(exports[stored.id].read_bytes()))
    assert files_beside(database_in(home)) == before


def test_a_subagent_is_found_by_its_call_and_not_listed(home):
    (main_id,) = build_database(home, "subagent")
    (main,) = HOME.conversations()
    assert (main.id, [child.call_id for child in HOME.subagents(main)]) == (
        main_id,
        ["toolu_01Mock0001"],
    )


@posix_only("links that anyone may make")
def test_a_folder_is_matched_through_links(home, tmp_path):
    build_database(home, "plain", project=tmp_path)
    (home / "link").symlink_to(tmp_path)
    assert len(list(HOME.conversations(str(home / "link")))) == 1
    assert not list(HOME.conversations(SHOP))


def test_a_live_log_is_read_up_to_its_last_commit(home):
    build_database(home, "plain")
    (stored,) = HOME.conversations()
    with closing(sqlite3.connect(database_in(home))) as writer:
        writer.execute("UPDATE session SET title = 'committed'")
        writer.commit()
        writer.execute("DELETE FROM session")
        assert HOME.open(stored).document()["info"]["title"] == "committed"
        writer.commit()
        assert not HOME.exists(stored)


def test_a_damaged_row_costs_only_itself(home):
    build_database(home, "tools")
    with closing(sqlite3.connect(database_in(home))) as writer, writer:
        writer.execute("UPDATE part SET data = '{torn' WHERE data LIKE '%Reading the files%'")
    source = HOME.open(*HOME.conversations())
    assert b"{torn" in source.read()
    *_, last = CODEC.replay_source(source, unreported()).messages
    assert last.content[0].text == "Rounded. There are no tests."


def test_the_variables_move_the_database(home, monkeypatch):
    build_database(home, "plain")
    database_in(home).rename(database_in(home).with_name("a b#%41.db"))
    monkeypatch.setenv("HOME", str(home / "elsewhere"))
    monkeypatch.setenv("USERPROFILE", str(home / "elsewhere"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / ".local/share"))
    assert not list(HOME.conversations())
    monkeypatch.setenv("OPENCODE_DB", "a b#%41.db")
    assert len(list(HOME.conversations())) == 1


def test_a_file_that_is_no_database_is_named(home):
    write(database_in(home), "not a database" * 20)
    with pytest.raises(InputError, match=r"cannot read .*opencode\.db"):
        list(HOME.conversations())


def test_installing_needs_the_program(home, destination):
    with pytest.raises(RefusedError, match="`opencode` is not on PATH"):
        HOME.install(destination, [b"{}"])
    assert not list(home.iterdir())


def test_the_most_particular_setting_names_the_model(home, tmp_path, destination, monkeypatch):
    def chosen():
        configured = HOME.configured(destination)
        return configured.provider, configured.model

    recent = {"recent": [{"providerID": "last", "modelID": "used"}]}
    write(home / ".local/state/opencode/model.json", json.dumps(recent))
    assert chosen() == ("last", "used")
    commented = '{"$schema": "https://x", /* "model": "a/b" */ "model": "router/c/d", // e\n}'
    write(home / ".config/opencode/opencode.jsonc", commented)
    assert chosen() == ("router", "c/d")
    monkeypatch.setenv("MODEL", "project/f")
    write(tmp_path / "opencode.json", '{"model": "{env:MODEL}"}')
    assert chosen() == ("project", "f")
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"model": "inline/g"}')
    assert chosen() == ("inline", "g")


@pytest.mark.parametrize(
    "change",
    [
        "session SET time_updated = NULL",
        "session SET directory = 5",
        "session SET model = 5",
        "part SET data = 5",
    ],
)
def test_a_value_of_another_type_in_a_column_costs_only_itself(home, change):
    (session,) = build_database(home, "plain")
    with closing(sqlite3.connect(database_in(home))) as db, db:
        db.execute(f"UPDATE {change}")
    assert len(list(HOME.conversations(SHOP))) == ("directory" not in change)
    (stored,) = HOME.conversations()
    assert CODEC.replay_source(HOME.open(stored), unreported()).collected().id == session
