"""Random messages that are valid in one revision, made from its official schema."""

from tests.mcp import official

_STRINGS = {
    "byte": ["UklGRg=="],
    "uri": ["file:///a", "https://example.com/b?c"],
    "uri-template": ["file:///{path}"],
}
_WORDS = ["a", "b", "", "né/e~"]
_ANYTHING = [None, True, 0, 1.5, "a", [], [1, "b"], {}, {"a": {"b": None}}]
_SUBSCHEMAS = [{}, {"type": "string"}, {"$ref": "#"}, True, False]
_DEEPEST = 9


class Generator:
    def __init__(self, revision, random):
        self._revision, self._random = revision, random
        self._definitions = official.definitions(revision)

    def messages(self):
        """One of each concrete type, with the method that it answers if it is a result."""
        for name, schema in self._definitions.items():
            if "const" in schema.get("properties", {}).get("method", {}):
                id = {} if name.endswith("Notification") else {"id": 1}
                yield {"jsonrpc": "2.0", **id, **self._named(name)}, None
        for method, name in official.RESULTS.items():
            if name in self._definitions:
                yield {"jsonrpc": "2.0", "id": 1, "result": self._result(name)}, method
        if "CreateTaskResult" in self._definitions:
            yield (
                {"jsonrpc": "2.0", "id": 1, "result": self._named("CreateTaskResult")},
                "tools/call",
            )
        if "InputRequiredResult" in self._definitions:
            asking = self._result("InputRequiredResult") | {"resultType": "input_required"}
            yield {"jsonrpc": "2.0", "id": 1, "result": asking}, "tools/call"
        yield self._named(official.error_type(self._revision)), None

    def _result(self, name):
        result = self._named(name)
        return result | {"resultType": "complete"} if "resultType" in result else result

    def _named(self, name):
        return self._value(self._definitions[name], 0)

    def _value(self, schema, depth):
        pick = self._random.choice
        if "$ref" in schema:
            return self._value(self._definitions[schema["$ref"].split("/")[-1]], depth)
        if "const" in schema or "enum" in schema:
            return pick(schema.get("enum") or [schema["const"]])
        if "anyOf" in schema:
            return self._value(pick(schema["anyOf"]), depth)
        if "allOf" in schema:
            parts = (self._value(part, depth) for part in schema["allOf"])
            return {key: member for part in parts for key, member in part.items()}
        kind = schema.get("type")
        match pick(kind) if isinstance(kind, list) else kind:
            case "object":
                return self._object(schema, depth + 1)
            case "array":
                return [self._value(schema["items"], depth + 1) for _ in self._some(depth)]
            case "string":
                return pick(_STRINGS.get(schema.get("format"), _WORDS))
            case "integer":
                return pick([0, 1, 7])
            case "number":
                return pick([0, 0.5, 1])
            case "boolean":
                return pick([True, False])
            case "null":
                return None
        return pick(_ANYTHING)

    def _some(self, depth):
        return range(0 if depth > _DEEPEST else self._random.choice([0, 1, 1, 2, 3]))

    def _object(self, schema, depth):
        value, others = {}, schema.get("additionalProperties")
        for key, member in schema.get("properties", {}).items():
            if key in schema.get("required", ()) or self._random.random() < 0.6:
                value[key] = self._member(key, member, depth)
        if "properties" not in schema and isinstance(others, dict):
            value |= {f"k{at}": self._value(others, depth) for at in self._some(depth)}
        elif self._random.random() < 0.1:
            value["acme"] = self._value(others if isinstance(others, dict) else {}, depth)
        return value

    def _member(self, key, schema, depth):
        """What the schemas leave open, but the specification's text does not."""
        pick = self._random.choice
        if key == "io.modelcontextprotocol/protocolVersion":
            return self._revision
        if key == "metadata":
            return {"a": 1}  # The newest schema wrongly refuses null and fractions here.
        value = self._value(schema, depth)
        if key == "code":
            return pick([value, -32002, -32020, -32042, -32099, -32602])
        if key in ("inputSchema", "outputSchema") and self._revision == official.MODERN:
            return {
                "type": pick(["object", "array"]),
                "properties": {"a": pick(_SUBSCHEMAS)},
            } | value
        return value
