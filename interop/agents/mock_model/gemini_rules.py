"""What Gemini's API refuses, in the words of its errors."""

import re
from itertools import groupby, pairwise

from interop.agents.mock_model import media, signatures
from interop.agents.mock_model.exchange import Refusal

_DEMANDS_SIGNATURES = r"gemini-[3-9]"
_CONTENT_FIELDS = {"role", "parts"}
_PART_DATA = {
    "text",
    "inlineData",
    "fileData",
    "functionCall",
    "functionResponse",
    "executableCode",
    "codeExecutionResult",
    "toolCall",
    "toolResponse",
}
_PART_FIELDS = {
    *_PART_DATA,
    *("thought", "thoughtSignature", "mediaResolution", "mediaProcessing", "audioTranscription"),
    *("partMetadata", "videoMetadata", "audioMetadata", "imageMetadata", "speechMetadata"),
    *("documentMetadata", "spreadsheetMetadata"),
}
_NOT_IN_OPENAPI = {
    "$schema",
    "$ref",
    "const",
    "exclusiveMinimum",
    "propertyNames",
    "additionalProperties",
}
_BUDGETS = {"gemini-2.5-pro": (128, 32768), "gemini-2.5-flash": (0, 24576)}


def error(rule, message, code=400, status="INVALID_ARGUMENT", **more):
    return Refusal(
        rule, code, {"error": {"code": code, "message": message, "status": status, **more}}
    )


def overflow(request):
    window, _ = request.limits()
    tokens = max(request.tokens(), window + 1)
    return error(
        "overflow",
        f"The input token count ({tokens}) exceeds the maximum number of tokens allowed "
        f"({window}).",
    )


def bad_signature(request, signature, is_required, name, position):
    if signature and not signatures.is_valid_for_gemini(signature):
        yield error("signature", "Corrupted thought signature.")
    if not signature and is_required and request.is_model(_DEMANDS_SIGNATURES):
        yield error(
            "reasoning-not-returned",
            "Function call is missing a thought_signature in functionCall parts. This is required "
            "for tools to work correctly, and missing thought_signature may lead to degraded model "
            f"performance. Additional data, function call `default_api:{name}` , position "
            f"{position + 1}.",
        )


def refusals(request):
    body = _camel(request.body)
    contents = [
        {"role": "user"}
        | content
        | {"parts": [_camel(part) for part in _list(content.get("parts"))]}
        for content in _list(body.get("contents"))
    ]
    if not contents:
        yield error(
            "empty-message", "* GenerateContentRequest.contents: contents is not specified\n"
        )
    yield from _settings(request, _camel(body.get("generationConfig") or {}))
    for index, tool in enumerate(_list(body.get("tools"))):
        for position, function in enumerate(_camel(tool).get("functionDeclarations") or ()):
            yield from _function(f"tools[{index}].function_declarations[{position}]", function)
    for index, content in enumerate(contents):
        yield from _content(f"contents[{index}]", content)
    yield from _pairing(contents)
    yield from _signatures(request, contents)
    if request.tokens() > request.limits()[0]:
        yield overflow(request)


def _settings(request, settings):
    thinking = _camel(settings.get("thinkingConfig") or {})
    budget, level = thinking.get("thinkingBudget"), thinking.get("thinkingLevel")
    if budget is not None and level is not None:
        yield error(
            "thinking-setting", "You can only set only one of thinking budget and thinking level."
        )
    if level is not None and request.is_model("gemini-2"):
        yield error("thinking-setting", "Thinking level is not supported for this model.")
    for model, (least, most) in _BUDGETS.items():
        if request.is_model(model) and budget not in (None, -1) and not least <= budget <= most:
            yield error(
                "thinking-setting",
                f"The thinking budget {budget} is invalid. Please choose a value between {least} "
                f"and {most}.",
            )


def _function(place, function):
    if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", function["name"]):
        yield error(
            "tool-name",
            f"* GenerateContentRequest.{place}.name: Invalid function name. Must start with a "
            "letter or an underscore. Must be alphameric (a-z, A-Z, 0-9), underscores (_), dots "
            "(.), colons (:), or dashes (-), with a maximum length of 128.\n",
        )
    yield from _schema(f"{place}.parameters", function.get("parameters") or {})


def _schema(place, schema):
    for name in sorted(schema.keys() & _NOT_IN_OPENAPI):
        yield _unknown_name("tool-schema", name, place)
    if isinstance(schema.get("type"), list):
        yield _unknown_name(
            "tool-schema", "type", place, "Proto field is not repeating, cannot start list."
        )
    for index, member in enumerate((schema.get("properties") or {}).values()):
        yield from _schema(f"{place}.properties[{index}].value", member)
    if schema.get("items"):
        yield from _schema(f"{place}.items", schema["items"])


def _content(place, content):
    for name in sorted(content.keys() - _CONTENT_FIELDS):
        yield _unknown_name("unknown-field", name, place)
    if content["role"] not in ("user", "model", "function"):
        yield error("role", "Please use a valid role: user, model.")
    if not content["parts"] and content["role"] != "model":
        yield error(
            "empty-message",
            f"* GenerateContentRequest.{place}.parts: contents.parts must not be empty.\n",
        )
    for index, part in enumerate(content["parts"]):
        yield from _part(f"{place}.parts[{index}]", part)


def _part(place, part):
    for name in sorted(part.keys() - _PART_FIELDS):
        yield _unknown_name("unknown-field", name, place)
    if not part.keys() & (_PART_DATA | {"thoughtSignature"}):
        yield error(
            "empty-message",
            f"* GenerateContentRequest.{place}.data: required oneof field 'data' must have one "
            "initialized field\n",
        )
    if (call := part.get("functionCall")) and not isinstance(call.get("args") or {}, dict):
        yield _not_a_struct(f"{place}.function_call.args")
    if (answer := part.get("functionResponse")) is not None:
        if not answer.get("name"):
            yield error(
                "tool-name",
                f"* GenerateContentRequest.{place}.function_response.name: Name cannot be empty.\n",
            )
        if not isinstance(answer.get("response", {}), dict):
            yield _not_a_struct(f"{place}.function_response.response")
    inline = _camel(part.get("inlineData") or {})
    is_checked = inline.get("mimeType") in ("image/png", "image/jpeg", "image/webp")
    if is_checked and media.image_in(inline["data"]) is None:
        yield error("bad-image", "Unable to process input image. Please retry or report.")
    if inline.get("mimeType") == "image/svg+xml":
        yield error("bad-image", "Unsupported MIME type: image/svg+xml")


def _pairing(contents):
    """Neighbouring model contents are one turn, whose results must all be in one content."""
    turns = []
    for is_model, group in groupby(contents, key=lambda content: content["role"] == "model"):
        lists = [content["parts"] for content in group]
        turns += [[part for parts in lists for part in parts]] if is_model else lists
    if turns and _count(turns[0], "functionCall"):
        yield error(
            "role",
            "Please ensure that function call turn comes immediately after a user turn or after a "
            "function response turn.",
        )
    for before, turn in pairwise([[], *turns, []]):
        calls, results = _count(before, "functionCall"), _count(turn, "functionResponse")
        if results and not calls:
            yield error(
                "orphan-result",
                "Please ensure that function response turn comes immediately after a function "
                "call turn.",
            )
        elif calls != results:
            yield error(
                "unanswered-call",
                "Please ensure that the number of function response parts is equal to the number "
                "of function call parts of the function call turn.",
            )


def _signatures(request, contents):
    """Since the last prompt, the first call of each reply must be signed."""
    prompts = [
        index
        for index, content in enumerate(contents)
        if content["role"] == "user" and not _count(content["parts"], "functionResponse")
    ]
    is_first_call = True
    for index, content in enumerate(contents):
        is_first_call |= content["role"] != "model"
        for part in content["parts"]:
            call = part.get("functionCall") or {}
            is_required = bool(call) and is_first_call and index > max(prompts, default=-1)
            signature = part.get("thoughtSignature")
            yield from bad_signature(request, signature, is_required, call.get("name"), index)
            is_first_call &= not call


def _count(parts, kind):
    return sum(kind in part for part in parts)


def _unknown_name(rule, name, place, reason="Cannot find field."):
    return error(
        rule, f"Invalid JSON payload received. Unknown name \"{name}\" at '{place}': {reason}"
    )


def _not_a_struct(place):
    return error(
        "arguments", f"Invalid value at '{place}' (type.googleapis.com/google.protobuf.Struct)"
    )


def _camel(value):
    """An object with its own keys in camel case and without nulls. The API takes snake case too."""
    return {
        re.sub("_([a-z])", lambda found: found[1].upper(), key): member
        for key, member in value.items()
        if member is not None
    }


def _list(value):
    """The API takes one object in the place of a list of them."""
    return [value] if isinstance(value, dict) else value or []
