"""Keeps a vendor's prompts, and the paths of the machine that recorded it, out of a recording."""

import json
import re
import socket
import sys

from interop.agents.mock_model import conversation
from interop.agents.mock_model.exchange import objects_in
from interop.toolbox import ROOT, TOOLS

REMOVED = "[vendor text removed]"

_SCHEMA_KEYS = ("input_schema", "parameters", "parametersJsonSchema")
_LONGEST_KEPT = 400
"""A scenario says nothing this long, so a longer text without its words is the vendor's."""
_SHORTEST_SOUGHT = 40
"""A shorter description, such as "The command", could be part of the conversation too."""
_ELEMENT = re.compile(r"<([\w-]+)>(.*?)</\1>", re.DOTALL)
_LOCAL_PATHS = {
    **dict.fromkeys([str(TOOLS.resolve()), str(TOOLS)], "/opt/tools"),
    **dict.fromkeys([sys.prefix, sys.base_prefix + "/"], "/opt/python/"),
    str(ROOT): "/opt/dragoman",
}


class Scrubber:
    """It changes a text in the same way wherever it stands, so files and requests still agree."""

    def __init__(self, bodies, own_texts):
        """`bodies` are the agent's requests, and `own_texts` mark a text as the scenario's."""
        self._own_texts = own_texts
        found = {text for body in bodies for text in _vendor_texts(body)}
        sought = [text for text in found if len(text) >= _SHORTEST_SOUGHT]
        self._vendor_texts = sorted(sought, key=len, reverse=True)

    def request(self, body):
        """A request with its tools' schemas emptied too."""
        body = self.value(body)
        for tool in list(_tools(body)):
            for key in tool.keys() & _SCHEMA_KEYS:
                tool[key] = {"type": "object", "properties": {}}
        return body

    def file(self, text):
        """A file of JSON, of JSON Lines, or of other text. What needs no change keeps its bytes."""
        if _parsed(text) is not None:
            return self.value(text)
        return "\n".join(map(self.value, text.split("\n")))

    def value(self, value):
        if isinstance(value, dict):
            return {self._without_paths(key): self.value(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.value(each) for each in value]
        if not isinstance(value, str):
            return value
        if (inner := _parsed(value)) is None:
            return self._text(value)
        scrubbed = self.value(inner)
        if scrubbed == inner:
            return value
        return json.dumps(scrubbed, ensure_ascii=False, separators=(",", ":"))

    def _text(self, text):
        for vendor_text in self._vendor_texts:
            text = text.replace(vendor_text, REMOVED)
        text = _ELEMENT.sub(self._element, text)
        is_untagged = not _ELEMENT.match(text)
        return self._without_paths(REMOVED if is_untagged and self._is_vendors(text) else text)

    def _element(self, found):
        """Readers tell injected context by its tags, so those stay."""
        return f"<{found[1]}>\n{REMOVED}\n</{found[1]}>" if self._is_vendors(found[0]) else found[0]

    def _is_vendors(self, text):
        is_prose = len(text) > _LONGEST_KEPT and " " in text  # Base64 has no spaces.
        return is_prose and not any(own in text for own in self._own_texts)

    def _without_paths(self, text):
        for path, neutral in _LOCAL_PATHS.items():
            text = text.replace(path, neutral)
        return "localhost" if text == socket.gethostname() else text


def _parsed(text):
    """The object or list that a text spells in JSON, or None."""
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else None
    except ValueError:
        return None


def _tools(body):
    """Every object within the request's tool definitions."""
    inline = [item.get("tools") for item in conversation(body)]
    return objects_in([body.get("tools"), inline])


def _vendor_texts(body):
    """A request's system prompts, and the descriptions of its tools and of their arguments."""
    prompts = [body.get(key) for key in ("system", "instructions", "systemInstruction")]
    messages = conversation(body)
    prompts += [m.get("content") for m in messages if m.get("role") in ("system", "developer")]
    texts = [*prompts, *(part.get("text") for part in objects_in(prompts))]
    texts += [tool.get("description") for tool in _tools(body)]
    return [text for text in texts if isinstance(text, str)]
