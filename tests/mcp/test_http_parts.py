"""The parts of the HTTP transports that do no I/O."""

import gc
import weakref
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import UsageError
from dragoman.cli.bridge import _collecting
from dragoman.mcp.transports.http import mirror
from dragoman.mcp.transports.http.access import Access
from dragoman.mcp.transports.http.asgi import Refusal
from dragoman.mcp.transports.http.events import EventReader

STREAM = (
    "\ufeff: hi\n\nid: 1\nretry: 250\ndata: \n\nevent: endpoint\ndata:/x\n\n"
    "id: 2\ndata: é\ndata:  b\n\nid: 3\ndata: torn"
)


@given(st.sampled_from(["\n", "\r", "\r\n"]), st.lists(st.integers(1, 120)))
def test_events_are_the_same_however_the_bytes_are_cut(ending, cuts):
    data, reader = STREAM.replace("\n", ending).encode(), EventReader()
    edges = sorted({0, len(data), *(cut for cut in cuts if cut < len(data))})
    events = [each for at, to in pairwise(edges) for each in reader.feed(data[at:to])]
    assert events == [(b"endpoint", b"/x"), (b"message", "é\n b".encode())]
    assert (reader.last_id, reader.retry) == ("2", 0.25)


VALUES = st.text(st.characters()) | st.integers() | st.booleans() | st.just("=?base64?QQ==?=")


@given(VALUES, VALUES)
def test_a_header_is_safe_and_matches_just_its_value(value, other):
    (text,) = mirror.spelled([("N", value)]).values()
    assert text.isascii()
    assert text.isprintable()
    assert mirror.mismatch([("N", value)], {b"n": text.encode()}) is None
    if type(other) is type(value) and other != value:
        assert mirror.mismatch([("N", other)], {b"n": text.encode()}).code == -32020


MARKED = {"type": "string", "x-mcp-header": "A"}


@pytest.mark.parametrize(
    ("schema", "marks"),
    [
        ({"properties": {"a": {"properties": {"b": MARKED}}}}, [("Mcp-Param-A", ("a", "b"))]),
        ({"properties": {"x-mcp-header": {}, "a": {"default": MARKED}}}, []),
        ({"properties": {"a": {"items": MARKED}}}, None),
        ({"anyOf": [{"properties": {"a": MARKED}}]}, None),
        ({"properties": {"a": MARKED | {"type": "number"}}}, None),
        ({"properties": {"a": MARKED, "b": MARKED | {"x-mcp-header": "a"}}}, None),
    ],
)
def test_which_arguments_may_be_mirrored(schema, marks):
    assert mirror.marks_of(schema) == marks


@pytest.mark.parametrize(
    ("access", "headers", "local", "is_allowed"),
    [
        (Access(), {b"host": b"[::1]:80", b"origin": b"http://localhost:3000"}, "::1", True),
        (Access(), {b"host": b"localhost.example"}, "127.0.0.1", False),
        (Access(), {b"host": b"localhost@example"}, "127.0.0.1", False),
        (Access(), {b"host": b"localhost", b"origin": b"null"}, "127.0.0.1", False),
        (Access(), {b"host": b"localhost"}, "192.0.2.1", False),
        (Access(), {}, "127.0.0.1", False),
        (Access("t"), {b"host": b"192.0.2.1:80"}, "192.0.2.1", True),
        (Access("t"), {b"host": b"mcp.example"}, "192.0.2.1", False),
        (Access("t", ["MCP.example"]), {b"host": b"mcp.example:443"}, "192.0.2.1", True),
    ],
)
def test_hosts_and_origins(access, headers, local, is_allowed):
    try:
        access.check_place({"server": (local, 80)}, headers)
    except Refusal as refusal:
        assert (is_allowed, refusal.status) == (False, 403)
    else:
        assert is_allowed


def test_the_command_collects_its_ended_connections():
    class Cyclic:
        def __init__(self, _):
            self.itself = self

    connect = _collecting(Cyclic)
    gc.disable()
    try:
        made = [weakref.ref(connect(None)) for _ in range(40)]
        assert sum(each() is not None for each in made) <= 32
    finally:
        gc.enable()


def test_an_empty_token_opens_nothing():
    with pytest.raises(UsageError):
        Access("")
