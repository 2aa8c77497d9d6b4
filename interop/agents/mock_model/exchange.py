"""A request, a reply and a refusal, as all four APIs share them."""

import json
import re
import secrets
import string
from dataclasses import dataclass, field
from typing import NamedTuple

from interop.agents.mock_model import tokens

OUTPUT_TOKENS = 20
RETRY_SECONDS = 1


@dataclass
class Request:
    body: dict
    model: str
    is_streamed: bool = False
    size: int = 0
    """In bytes."""
    window: int | None = None
    """Replaces the model's own limit on input tokens."""
    own_call_ids: set = field(default_factory=set)
    """The ids of the calls that this mock has made."""

    def is_model(self, pattern):
        """Whether the model's name starts so, leaving aside a router's prefix such as `openai/`."""
        return bool(re.match(pattern, self.model.rpartition("/")[2]))

    def limits(self):
        """The most input tokens and the most output tokens that the model takes."""
        window, output = next(row[1:] for row in tokens.LIMITS if self.is_model(row[0]))
        return self.window or window, output

    def tokens(self):
        return tokens.count(self.body)

    def has_half_surrogate(self):
        return bool(re.search("[\ud800-\udfff]", json.dumps(self.body, ensure_ascii=False)))


class Reply(NamedTuple):
    whole: dict
    events: list
    """The same reply as server-sent events, each in its wire form."""


class Refusal(NamedTuple):
    rule: str
    status: int
    body: dict
    headers: dict | None = None


def conversation(body):
    """The message list of a request, in whichever API."""
    return body.get("messages") or body.get("input") or body.get("contents") or []


def offers_tools(body):
    """False for side requests such as title generation."""
    offers_inline = any(
        isinstance(item, dict) and item.get("type") == "additional_tools"
        for item in conversation(body)
    )
    return bool(body.get("tools")) or offers_inline


def objects_in(value):
    """Every JSON object in a value, at any depth."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from objects_in(member)


def new_id(prefix, length=24):
    """Ids must differ between runs too: Claude Code merges the records that share one."""
    alphabet = string.ascii_letters + string.digits
    return prefix + "".join(secrets.choice(alphabet) for _ in range(length))


def pieces(text):
    """A text as the deltas of a stream: a word each, or 100 characters of a longer word."""
    return re.findall(r"\s*\S{1,100}|\s+", text)


def event(data, name=None):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"
