"""python -m interop.provider_sdks.request_fields API

Lists each field and enum value of the SDK's request types that the API's table in
src/dragoman/models/requests/ does not class, and each that it classes twice.
"""

import enum
import sys
from collections import Counter
from functools import cache
from typing import Annotated, Literal, get_args, get_origin

from pydantic import BaseModel
from typing_extensions import get_type_hints, is_typeddict

from dragoman.models.request_fields import request_fields

SECTION_AT = {
    "messages": "message",
    "input": "message",
    "system": "message",
    "contents": "message",
    "systemInstruction": "message",
    "tools": "tool",
    "functions": "tool",
}
"""The members of a request whose contents have a section of their own."""
NESTED = {"content", "output", "parts", "tool_calls", "tools", "functionDeclarations"}
"""The members that hold blocks or tools, at which a path starts anew."""
GEMINI_CLIENT_ONLY = {
    "httpOptions",
    "shouldReturnHttpResponse",
    "automaticFunctionCalling",
    "automaticContinuation",
}


def alternatives(kind):
    """The enum values and object types that a value of this type can be, or can list."""
    origin = get_origin(kind)
    if origin is Literal:
        yield from get_args(kind)
    elif hasattr(kind, "__value__"):
        yield from alternatives(kind.__value__)
    elif origin is not None:
        for each in get_args(kind)[: 1 if origin is Annotated else None]:
            yield from alternatives(each)
    elif isinstance(kind, type) and issubclass(kind, enum.Enum):
        yield from (each.value for each in kind)
    elif is_typeddict(kind) or (isinstance(kind, type) and issubclass(kind, BaseModel)):
        yield kind


@cache
def members(kind):
    if is_typeddict(kind):
        return get_type_hints(kind)
    return {field.alias or name: field.annotation for name, field in kind.model_fields.items()}


def request_members(api):
    if api == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParamsStreaming as request
    elif api == "openai-chat":
        from openai.types.chat.completion_create_params import (
            CompletionCreateParamsStreaming as request,
        )
    elif api == "openai-responses":
        from openai.types.responses.response_create_params import (
            ResponseCreateParamsStreaming as request,
        )
    else:
        return gemini_members()
    return members(request) | {"model": str, "stream": bool}


def gemini_members():
    """Google's SDK has one flat configuration, which it spreads over the body."""
    from google.genai import types

    from dragoman.providers.gemini.codec import OUTSIDE_GENERATION_CONFIG

    flat = members(types.GenerateContentConfig)
    body = {
        key if key in OUTSIDE_GENERATION_CONFIG else f"generationConfig.{key}": kind
        for key, kind in flat.items()
        if key not in GEMINI_CLIENT_ONLY
    }
    return (
        body
        | dict.fromkeys(("contents", "systemInstruction"), types.Content)
        | {"tools": types.Tool}
    )


class Walk:
    """Collects the entries that the SDK's types call for, down to what the table takes whole."""

    def __init__(self, table):
        self.listed = {
            name: Counter(f"{s.carried} {s.withheld} {s.restrictions}".split())
            for name in ("request", "tool", "message")
            for s in [getattr(table, name)]
        }
        self.needed = {name: set() for name in self.listed}
        self.seen = set()

    def member(self, section, path, kind):
        if self.is_whole(section, path):
            return
        self.needed[section].add(path)
        for each in alternatives(kind):
            if not isinstance(each, type):
                if not self.is_whole(section, f"{path}={each}"):
                    self.needed[section].add(f"{path}={each}")
            elif section == "request" and path in SECTION_AT:
                self.object(SECTION_AT[path], "", each)
            elif section != "request" and path.rpartition(".")[2] in NESTED:
                self.object("tool" if path == "tools" else section, "", each)
            else:
                self.object(section, f"{path}.", each)

    def object(self, section, prefix, kind):
        if (section, prefix, kind) in self.seen:
            return
        self.seen.add((section, prefix, kind))
        tags = [f"{prefix}type={tag}" for tag in alternatives(members(kind).get("type"))]
        if not (tags and all(self.is_whole(section, tag) for tag in tags)):
            for key, member in members(kind).items():
                self.member(section, prefix + key, member)

    def is_whole(self, section, path):
        return f"{path}.*" in self.listed[section]


def main(api):
    walk = Walk(request_fields(api))
    for key, kind in request_members(api).items():
        walk.member("request", key, kind)
    faults = 0
    for section, listed in walk.listed.items():
        twice = [entry for entry, count in listed.items() if count > 1]
        for what, entries in (("lacks", walk.needed[section] - set(listed)), ("repeats", twice)):
            if entries:
                print(f"{api}: [{section}] {what}: {' '.join(sorted(entries))}")
                faults += len(entries)
    print(f"{api}: {sum(map(len, walk.needed.values()))} fields and values, {faults} not classed")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
