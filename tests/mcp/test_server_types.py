"""`Server` enforces what a tool declares, and takes any type that pydantic or msgspec does."""

import datetime
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import jsonschema
import msgspec
import pytest
from annotated_types import Gt, Len, Timezone
from pydantic import BaseModel, Field, HttpUrl, PositiveInt, computed_field, create_model

from dragoman import TextContent, ToolResult, UsageError
from dragoman.mcp import Client, Server
from tests.mcp.test_server import using


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


@dataclass
class Options:
    dry_run: bool = False
    limit: Annotated[int, Gt(0)] = 1


class Box(msgspec.Struct):
    size: Annotated[int, msgspec.Meta(ge=1)]
    pet: Cat | None = None
    place: Path | None = None


class Row(typing.TypedDict):
    id: int


def serve(function, **options):
    """The tool as it is listed, and a way to call it."""
    server = Server("test")
    server.tool(name="tool", **options)(function)
    (listed,) = using(server, Client.list_tools)
    jsonschema.Draft202012Validator.check_schema(listed.input_schema)
    return listed, lambda **arguments: using(server, lambda c: c.call_tool("tool", arguments))


def taking(annotation):
    def tool(x):
        return repr(x)

    tool.__annotations__["x"] = annotation
    return tool


@pytest.mark.parametrize(
    ("annotation", "good", "value", "bad"),
    [
        (Annotated[int, Field(ge=1)], 1, 1, -5),
        (PositiveInt, 1, 1, -5),
        (Annotated[int, Gt(0)], 1, 1, -5),
        (Annotated[int, msgspec.Meta(gt=0)], 1, 1, -5),
        (Annotated[str, Field(pattern="^[a-z]+$")], "x", "x", "../../x"),
        (Annotated[list[PositiveInt], Len(1, 2)] | None, [1], [1], [1, 2, 3]),
        (dict[str, Annotated[int, Gt(0)]], {"a": 1}, {"a": 1}, {"a": 0}),
        (Options, {"dry_run": True}, Options(True), {"dryRun": True}),
        (Options, {"limit": 2}, Options(limit=2), {"limit": 0}),
        (Path, "a/b", Path("a/b"), 5),
        (HttpUrl, "https://a.test/", HttpUrl("https://a.test/"), ""),
        (Cat | Dog, {"kind": "dog"}, Dog(kind="dog"), {"kind": "eel"}),
        (Cat | str, "eel", "eel", 5),
        (datetime.date, "2027-01-02", datetime.date(2027, 1, 2), [1]),
        (bytes, "/w==", b"\xff", 5),
        (Row, {"id": 1}, {"id": 1}, {}),
        (Box, {"size": 1, "pet": {"kind": "cat"}}, Box(1, Cat(kind="cat")), {"size": 0}),
        (Box, {"size": 1, "place": "a"}, Box(1, place=Path("a")), {"size": 1, "pet": {}}),
    ],
    ids=lambda each: "",
)
def test_the_schema_and_the_check_agree_on_each_type(annotation, good, value, bad):
    listed, call = serve(taking(annotation))
    validator = jsonschema.Draft202012Validator(listed.input_schema)
    assert validator.is_valid({"x": good}) and not validator.is_valid({"x": bad})
    assert call(x=good).as_text() == repr(value)
    assert call(x=bad).as_text().startswith("invalid arguments: ")


def test_a_field_gives_a_default_an_alias_and_a_description():
    def tool(
        n: int = Field(10, le=20, description="How many"),
        start: Annotated[int, Field(alias="from")] = 0,
    ) -> str:
        return f"{n} from {start}"

    listed, call = serve(tool)
    wanted = {"type": "integer", "default": 10, "maximum": 20, "description": "How many"}
    assert listed.input_schema["properties"]["n"] == wanted
    assert [call().as_text(), call(**{"from": 3}).as_text()] == ["10 from 0", "10 from 3"]
    assert call(n=21).is_error


def test_a_misspelt_argument_is_refused_and_the_right_name_suggested():
    ran = []

    def tool(dry_run: bool = False) -> None:
        ran.append(dry_run)

    listed, call = serve(tool)
    assert "did you mean dry_run?" in call(dryRun=True).as_text()
    assert ran == [] and listed.input_schema["additionalProperties"] is False


def test_further_arguments_are_checked_against_their_type():
    def tool(**counts: PositiveInt) -> str:
        return str(counts)

    _, call = serve(tool)
    assert call(a=1).as_text() == "{'a': 1}" and call(a=0).is_error


@pytest.mark.parametrize(
    "docstring",
    [
        "Adds.\n\nArgs:\n    x: How many.",
        "Adds.\n\n:param x: How many.",
        "Adds.\n\nParameters\n----------\nx : int\n    How many.",
    ],
)
def test_a_docstring_describes_the_arguments(docstring):
    tool = taking(int)
    tool.__doc__ = docstring
    assert serve(tool)[0].input_schema["properties"]["x"]["description"] == "How many."


def test_a_given_input_schema_is_enforced():
    x = {"anyOf": [{"type": "integer", "maximum": 100}, {"type": "string", "pattern": "^[a-z]+$"}]}
    _, call = serve(taking(int | str), input_schema={"type": "object", "properties": {"x": x}})
    results = [call(x=each).is_error for each in (100, "a", 1_000_000, "a\n")]
    assert list(map(bool, results)) == [False, False, True, True]


@pytest.mark.parametrize(
    ("value", "fits"),
    [
        ({"id": 1}, True),
        ({}, False),
        (ToolResult((), structured_content={"id": 1}), True),
        (ToolResult((TextContent("Done"),)), False),
    ],
)
def test_a_given_output_schema_is_enforced(value, fits):
    _, call = serve(lambda: value, output_schema={"type": "object", "required": ["id"]})
    assert bool(call().is_error) != fits


def test_the_output_schema_describes_what_is_sent():
    class Account(BaseModel):
        user_name: str = Field(serialization_alias="userName")
        password: str = Field(exclude=True)

        @computed_field
        def initial(self) -> str:
            return self.user_name[0]

    def tool() -> Account:
        return Account(user_name="ada", password="hunter2")

    listed, call = serve(tool)
    assert call().structured_content == {"userName": "ada", "initial": "a"}
    assert listed.output_schema["required"] == ["userName", "initial"]


def test_a_bound_within_a_result_is_enforced():
    def tool() -> Options:
        return Options(limit=0)

    assert serve(tool)[1]().as_text().startswith("the tool ran, but its result")


@pytest.mark.parametrize(
    "holder", [lambda item: item, lambda item: msgspec.defstruct("Holder", [("item", item)])]
)
def test_two_models_of_one_name_get_a_schema_each(holder):
    one, other = (
        create_model("Order", item=(create_model("Item", **{name: (int, ...)}), ...))
        for name in "ab"
    )
    first, second = holder(one), holder(other)

    def tool(x: first, y: second) -> None: ...

    schema = serve(tool)[0].input_schema
    nest = (
        (lambda item: {"item": item}) if first is one else (lambda item: {"item": {"item": item}})
    )
    validator = jsonschema.Draft202012Validator(schema)
    assert validator.is_valid({"x": nest({"a": 1}), "y": nest({"b": 1})})
    assert not validator.is_valid({"x": nest({"b": 1}), "y": nest({"b": 1})})


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (taking(msgspec.defstruct("Box", [("n", PositiveInt)])), {}, "cannot be enforced"),
        (taking(Annotated[datetime.datetime, Timezone(...)]), {}, "cannot be enforced"),
        (taking(int), {"input_schema": {"type": "object", "properties": {"y": {}}}}, "not take"),
        (taking(int), {"input_schema": {"type": "object", "required": "x"}}, "is invalid"),
        (taking(int), {"output_schema": {"$ref": "https://a.test/s.json"}}, "not within it"),
        (taking(int), {"output_schema": {"$schema": "https://a.test/s"}}, "unknown dialect"),
    ],
)
def test_a_declaration_that_cannot_be_enforced_is_refused(function, options, words):
    with pytest.raises(UsageError, match=words):
        Server("test").tool(**options)(function)
