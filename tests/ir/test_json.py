import json as standard

import pytest
from hypothesis import given

from dragoman import JsonError, JsonObject, JsonObjectError
from dragoman.ir import json
from tests.support.mutation import json_values


@given(json_values)
def test_every_value_survives_encoding(value):
    assert json.equal(json.decode(json.encode(value)), value)
    assert json.equal(standard.loads(json.encode(value)), value)


@pytest.mark.parametrize(
    "text",
    [b"123456789012345678901234567890", b'"\\ud83d"', b'{"\\udc00":1E+400}', b"1.0", b"[-1E+999]"],
)
def test_unusual_values_are_exact(text):
    assert json.encode(json.decode(text)) == text


def test_the_last_of_a_repeated_key_wins():
    assert json.decode(b'{"a":1,"a":2}') == {"a": 2}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"NaN", "not valid JSON"),
        (b'"\xff"', "not UTF-8"),
        (b"", "not valid JSON"),
        (b"[" * 100_000, "too deeply"),
    ],
    ids=["nan", "bytes", "empty", "deep"],
)
def test_what_is_not_json_is_refused_with_its_cause(data, cause):
    with pytest.raises(JsonError, match=cause):
        json.decode(data)


@pytest.mark.parametrize(
    ("left", "right"), [(1, 1.0), (1, True), ({}, {"a": None}), ([[0]], [[False]])]
)
def test_equality_is_strict(left, right):
    assert not json.equal(left, right)


def test_half_surrogates_are_found_and_replaced_in_keys_too():
    value = {"\ud83d": ["a\udc00", "😀"]}
    assert json.holds_half_surrogate(value)
    assert json.replace_half_surrogates(value) == {"\ufffd": ["a\ufffd", "😀"]}


def test_pointers_escape_their_keys():
    assert json.pointer("/a", "b/c~") == "/a/b~1c~0"


def test_a_json_object_is_checked_once():
    assert JsonObject.parse('{"a": [1]}').as_text() == '{"a":[1]}'
    with pytest.raises(JsonObjectError, match="found an array"):
        JsonObject.parse("[]")
    with pytest.raises(JsonObjectError, match="not valid JSON"):
        JsonObject.parse("{")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('```json\n{"a": 1}\n```', "a Markdown fence"),
        ('// the request\n{"a": 1}', "a comment"),
        ('{"a": 1 /* one */}', "a comment"),
        ('{"a": [1,\n  ]}', "trailing comma"),
        ("{'a': 1}", "a single or curly quote"),
        ("{\u201ca\u201d: 1}", "a single or curly quote"),
        ('{"a": 1}\r{"a": 2}\r', "ends in CR alone"),
    ],
)
def test_a_slip_of_editing_is_named(text, cause):
    with pytest.raises(JsonError, match=cause):
        json.decode(text)


@pytest.mark.parametrize("text", ['{"a": 1}\r\n{"a": 2}', '{"a": "// b",', '{"a": "```'])
def test_no_slip_is_named_where_there_is_none(text):
    with pytest.raises(JsonError, match=r"^not valid JSON: (?!found)"):
        json.decode(text)
