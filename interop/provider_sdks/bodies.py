"""python -m interop.provider_sdks.bodies RECORDINGS TARGET

Holds every request and response that converts to TARGET against its SDK's types, with no key
allowed that they do not name, and lifts the SDK's own objects.
"""

import json
import sys
from collections import abc
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

import dragoman
from interop.provider_sdks.recordings import APIS, exchanges, verdict

SAMPLING = ("temperature", "top_p", "top_k")
"""Anthropic's API takes these, as its recordings show, though its SDK no longer names them."""


@cache
def members(kind):
    hints = get_type_hints(kind, include_extras=True)
    return hints, {name for name, hint in hints.items() if get_origin(hint) is Required}


def misfit(value, kind):
    """Why the value is not of a request's type, or None. Pydantic skips the SDKs' `Iterable`s."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any or kind is object:
        return None
    if origin in (Required, NotRequired, Annotated):
        return misfit(value, arguments[0])
    if hasattr(kind, "__value__"):
        return misfit(value, kind.__value__)
    if origin in (Union, UnionType):
        reasons = [misfit(value, each) for each in arguments]
        return max(reasons, key=lambda reason: reason.count("/")) if all(reasons) else None
    if origin is Literal:
        return None if value in arguments else f": {value!r} is none of {arguments}"
    if is_typeddict(kind) and isinstance(value, dict):
        hints, needed = members(kind)
        if wrong := (needed - value.keys()) | (value.keys() - hints.keys()):
            return f": {kind.__name__} differs in {wrong}"
        return first_misfit((key, member, hints[key]) for key, member in value.items())
    if origin is dict and isinstance(value, dict):
        return first_misfit((key, member, arguments[1]) for key, member in value.items())
    if (
        origin
        and origin is not dict
        and issubclass(origin, abc.Iterable | list)
        and isinstance(value, list)
    ):
        return first_misfit((index, item, arguments[0]) for index, item in enumerate(value))
    plain = {float: (int, float), int: (int,), str: (str,), bool: (bool,), NoneType: (NoneType,)}
    return None if type(value) in plain.get(kind, ()) else f": {value!r:.60} is no {kind}"


def first_misfit(triples):
    found = (f"/{key}{reason}" for key, value, kind in triples if (reason := misfit(value, kind)))
    return next(found, None)


def typed_dicts(module, name, response, lenient=()):
    def request(wire):
        kind = getattr(module, name + ("Streaming" if wire.get("stream") else "NonStreaming"))
        reason = misfit({key: wire[key] for key in wire if key not in lenient}, kind)
        assert reason is None, reason

    return request, response.model_validate


def judges(api):
    """A check of requests, and the SDK's parser of responses."""
    if api == "anthropic":
        from anthropic.types import Message, message_create_params

        return typed_dicts(message_create_params, "MessageCreateParams", Message, SAMPLING)
    if api == "openai-chat":
        from openai.types.chat import ChatCompletion, completion_create_params

        return typed_dicts(completion_create_params, "CompletionCreateParams", ChatCompletion)
    if api == "openai-responses":
        from openai.types.responses import Response, response_create_params

        return typed_dicts(response_create_params, "ResponseCreateParams", Response)
    from google.genai import types

    def request(wire):
        rest = dict(wire)
        for content in rest.pop("contents"):
            types.Content.model_validate_json(json.dumps(content))
        config = rest.pop("generationConfig", {}) | rest
        types.GenerateContentConfig.model_validate_json(json.dumps(config))

    return request, lambda wire: types.GenerateContentResponse.model_validate_json(json.dumps(wire))


def check_response(target, given, parse):
    wire = dragoman.lower(target, given, model="a-model").wire
    lifted = dragoman.lift(target, wire)
    from_object = dragoman.lift(target, parse(wire))
    assert (from_object.text, from_object.usage) == (lifted.text, lifted.usage)
    calls = [[(c.id, c.name, c.input) for c in each.tool_calls] for each in (from_object, lifted)]
    assert calls[0] == calls[1]


def main(folder, target):
    check_request, parse = judges(target)
    passed, refused, failures = 0, 0, []
    for source in (api for api in APIS if api != target):
        for exchange in (each for each in exchanges(folder, source) if each["status"] == 200):
            try:
                if "response" in exchange:
                    check_response(target, dragoman.lift(source, exchange["response"]), parse)
                request = dragoman.lift(source, exchange["request"])
                check_request(dragoman.lower(target, request, model="a-model").wire)
                passed += 1
            except dragoman.LowerError:
                refused += 1
            except (AssertionError, ValueError) as error:
                failures.append(f"{exchange['source']}: {error}")
    return verdict(f"exchanges to {target} ({refused} refused)", passed, failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
