"""Exchanges with each API, and ways to look into JSON that owe nothing to the codecs."""

import json
import re
from functools import cache

import pytest

from tests.providers.samples import SAMPLES
from tests.support.samples import SHARED, USES_SHARED

APIS = ("anthropic", "openai-chat", "openai-responses", "gemini")
PAIRS = [(source, target) for source in APIS for target in APIS if source != target]

each_api = pytest.mark.parametrize("api", APIS)
each_pair = pytest.mark.parametrize(("source", "target"), PAIRS)


@cache
def recorded(name):
    """Real exchanges with an API, or with `compatible` servers. A fresh clone has none."""
    if not USES_SHARED:
        return []
    folder = "recorded" if name in APIS else "recorded-more"
    with open(SHARED / "providers" / folder / f"{name}.jsonl", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def exchanges(name, step=1):
    """All of our own samples, and of the recorded exchanges one in `step`."""
    return SAMPLES[name] + recorded(name)[::step]


def successes(api, step=1):
    return [exchange for exchange in exchanges(api, step) if exchange["status"] == 200]


def streams(api, step=1):
    """The bytes of each stream. Gemini sends some as one JSON array."""
    for exchange in successes(api, step):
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
