"""The parts of the HTTP transports that do no I/O."""

import gc
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.cli.bridge import _collecting
from dragoman.mcp.transports.http import mirror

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
