"""A resource or a template of them: matching a URI, and reading its contents."""

from __future__ import annotations

import re
from base64 import b64encode
from typing import Final
from urllib.parse import unquote

from dragoman.errors import UsageError
from dragoman.ir import json
from dragoman.ir import primitives as o
from dragoman.ir.content import ResourceContents
from dragoman.ir.json import JsonDict
from dragoman.mcp.bridge.call import Call
from dragoman.mcp.server.handler import Handler
from dragoman.mcp.server.json_types import to_json

_VARIABLE: Final = r"\{(\+?)(\w+)\}"
_SCHEME: Final = r"[A-Za-z][A-Za-z0-9+.-]*:|\{"
_LONGEST_URI: Final = 2048
_ESCAPING: Final = r"\0|^[/\\]|^[A-Za-z]:[/\\]|(?:^|[/\\])\.\.(?:$|[/\\])"


class Resource:
    """One resource, or a template: `{name}` matches one segment, and `{+name}` several."""

    def __init__(self, handler: Handler, listed: o.Resource) -> None:
        self._handler, self.listed = handler, listed
        if not re.match(_SCHEME, listed.uri):
            raise UsageError(f"{listed.uri} is no URI; it needs a scheme, as in notes://today")
        literals, wide, names = (re.split(_VARIABLE, listed.uri)[at::3] for at in range(3))
        if any(set("{}") & set(literal) for literal in literals):
            raise UsageError(f"{listed.uri} may only have variables like {{name}} and {{+name}}")
        takes, needs = (
            handler.parameters.schema["properties"],
            handler.parameters.schema.get("required", ()),
        )
        if not set(needs) <= set(names) <= set(takes):
            raise UsageError(f"the variables of {listed.uri} are not those of {handler.name}")
        groups = ["(.+)" if plus else "([^/?#]+)" for plus in wide]
        pairs = zip(map(re.escape, literals), [*groups, ""], strict=True)
        self._pattern, self._names = re.compile("".join(map("".join, pairs))), names

    @property
    def template(self) -> o.ResourceTemplate | None:
        listed = self.listed
        described = {name: getattr(listed, name) for name in ("title", "description", "mime_type")}
        return o.ResourceTemplate(listed.uri, listed.name, **described) if self._names else None

    def match(self, uri: str) -> JsonDict | None:
        """The variables' values. One that would lead out of a folder matches nothing."""
        found = self._pattern.fullmatch(uri) if len(uri) <= _LONGEST_URI else None
        values = [unquote(value) for value in found.groups()] if found else []
        if found is None or any(re.search(_ESCAPING, value) for value in values):
            return None
        return dict(zip(self._names, values, strict=True))

    async def read(self, uri: str, variables: JsonDict, call: Call) -> o.ReadResourceResult | None:
        """None if the function says that there is no such resource."""
        value = await self._handler.call(variables, call)
        if value is None or isinstance(value, o.ReadResourceResult):
            return value
        items = value if isinstance(value, list | tuple) else [value]
        if items and all(isinstance(item, ResourceContents) for item in items):
            return o.ReadResourceResult(tuple(items))
        return o.ReadResourceResult((self._contents(uri, value),))

    def _contents(self, uri: str, value: object) -> ResourceContents:
        kind = self.listed.mime_type
        if isinstance(value, bytes):
            return ResourceContents(uri, blob=b64encode(value).decode(), mime_type=kind)
        if isinstance(value, str):
            return ResourceContents(uri, value, mime_type=kind or "text/plain")
        text = json.encode_text(to_json(value))
        return ResourceContents(uri, text, mime_type=kind or "application/json")
