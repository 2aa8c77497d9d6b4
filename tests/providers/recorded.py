"""The recorded exchanges, and ways to look into JSON that owe nothing to the codecs."""

import json
import re
from functools import cache

import pytest

from tests.support.samples import SHARED, needs_shared

APIS = ("anthropic", "openai-chat", "openai-responses", "gemini")
PAIRS = [(source, target) for source in APIS for target in APIS if source != target]

each_api = pytest.mark.parametrize("api", APIS)
each_pair = pytest.mark.parametrize(("source", "target"), PAIRS)
needs_recordings = needs_shared


@cache
def exchanges(api):
    with open(SHARED / "providers" / "recorded" / f"{api}.jsonl", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def successes(api):
    return [exchange for exchange in exchanges(api) if exchange["status"] == 200]


def streams(api):
    """The bytes of each stream. Gemini sends some as one JSON array."""
    for exchange in successes(api):
        if "sse" in exchange:
            yield exchange["sse"].encode()
        elif isinstance(exchange["response"], list):
            yield json.dumps(exchange["response"], indent=1).encode()


def at(value, pointer):
    """The member at a JSON Pointer. Raises if there is none."""
    for token in pointer.split("/")[1:]:
        key = token.replace("~1", "/").replace("~0", "~")
        value = value[int(key)] if isinstance(value, list) else value[key]
    return value


def strings(value, pointer=""):
    """Each string in the value, with its pointer."""
    if isinstance(value, str):
        yield pointer, value
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings(
                member, f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"
            )


def letters(text):
    """What is left of a text under any quoting, escaping or Base64 alphabet."""
    return re.sub(r"\\+(u[0-9a-fA-F]{4}|[nrt])|[^A-Za-z0-9]", "", text)
