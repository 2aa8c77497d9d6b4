"""What OpenAI's Responses API refuses, in the words of its errors."""

from interop.agents.mock_model import openai, signatures
from interop.agents.mock_model.openai import error

_ID_PREFIXES = {
    "message": "msg",
    "reasoning": "rs",
    "function_call": "fc",
    "custom_tool_call": "ctc",
    "web_search_call": "ws",
}
_CALLS = {"function_call": "function call", "custom_tool_call": "custom tool call"}
_OUTPUTS = {f"{kind}_output": words for kind, words in _CALLS.items()}
_ASSISTANT_PARTS = ("output_text", "refusal")
_INPUT_PARTS = ("input_text", "input_image", "input_file", "input_audio")


def overflow(request):
    message = (
        "Your input exceeds the context window of this model. Please adjust your input and try "
        "again."
    )
    return error("overflow", message, "input", "context_length_exceeded")


def refusals(request):
    body = request.body
    items = body["input"] if isinstance(body.get("input"), list) else []
    if (limit := body.get("max_output_tokens")) is not None and limit < 16:
        message = (
            "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, "
            f"but got {limit} instead."
        )
        yield error("output-limit", message, "max_output_tokens", "integer_below_min_value")
    yield from openai.bad_sampling(request, (body.get("reasoning") or {}).get("effort"))
    for index, tool in enumerate(body.get("tools") or ()):
        if tool["type"] == "function":
            yield from openai.bad_function(request, f"tools[{index}]", tool)
    # Other vendors' servers of this API have ids and reasoning of their own.
    for index, item in enumerate(items if request.is_model(openai.OWN_MODEL) else ()):
        yield from _item(body, f"input[{index}]", item)
    yield from _repeated_ids(items)
    yield from _pairing(
        items, is_held_by_server=bool(body.get("previous_response_id") or body.get("conversation"))
    )
    if request.tokens() > request.limits()[0]:
        yield overflow(request)


def _item(body, place, item):
    kind = item.get("type", "message")
    if (id := item.get("id")) is not None:
        yield from openai.too_long("item-id", f"{place}.id", id, 64)
        if not id.startswith(prefix := _ID_PREFIXES.get(kind, "")):
            message = f"Invalid '{place}.id': '{id}'. Expected an ID that begins with '{prefix}'."
            yield error("item-id", message, f"{place}.id", "invalid_value")
    if kind in _CALLS or kind in _OUTPUTS:
        yield from openai.too_long("call-id", f"{place}.call_id", item["call_id"], 64)
        if not item["call_id"]:
            message = (
                f"Invalid '{place}.call_id': empty string. Expected a string with minimum length "
                "1, but got an empty string instead."
            )
            yield error("call-id", message, f"{place}.call_id", "empty_string")
    if kind in _CALLS:
        yield from openai.bad_name(f"{place}.name", item["name"])
    if kind == "function_call" and not isinstance(item["arguments"], str):
        message = (
            f"Invalid type for '{place}.arguments': expected a string, but got an object instead."
        )
        yield error("arguments", message, f"{place}.arguments", "invalid_type")
    if kind in _OUTPUTS:
        yield from _parts(f"{place}.output", item["output"], _INPUT_PARTS)
    if kind == "message":
        allowed = _ASSISTANT_PARTS if item["role"] == "assistant" else _INPUT_PARTS
        yield from _parts(f"{place}.content", item["content"], allowed)
    if kind == "reasoning":
        yield from _reasoning(body, place, item)


def _parts(place, content, allowed):
    for index, part in enumerate([] if isinstance(content, str) else content):
        if part["type"] not in allowed:
            supported = ", ".join(f"'{each}'" for each in allowed)
            message = f"Invalid value: '{part['type']}'. Supported values are: {supported}."
            yield error("part-type", message, f"{place}[{index}]", "invalid_value")
        elif part.get("image_url") is not None:
            yield from openai.bad_image(f"{place}[{index}].image_url", part["image_url"])


def _reasoning(body, place, item):
    if item.get("content"):
        message = (
            f"Invalid '{place}.content': array too long. Expected an array with maximum length 0, "
            f"but got an array with length {len(item['content'])} instead."
        )
        yield error("reasoning-content", message, f"{place}.content", "array_above_max_length")
    if sealed := item.get("encrypted_content"):
        if not signatures.verify("openai", sealed):
            message = f"The encrypted content {sealed[:4]}...{sealed[-4:]} could not be verified."
            yield error("signature", message, code="invalid_encrypted_content")
    elif item.get("id") and body.get("store") is False:
        message = (
            f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set "
            "to false. Try again with `store` set to true, or remove this item from your input."
        )
        yield error("reasoning-not-returned", message, "input", status=404)


def _repeated_ids(items):
    seen = set()
    for id in filter(None, (item.get("id") for item in items)):
        if id in seen:
            message = (
                f"Duplicate item found with id {id}. Remove duplicate items from your input and "
                "try again."
            )
            yield error("item-id", message, "input")
        seen.add(id)


def _pairing(items, is_held_by_server):
    made, waiting = set(), {}
    for item in items:
        kind, id = item.get("type"), item.get("call_id")
        if kind in _OUTPUTS:
            if id not in made and not is_held_by_server:
                message = f"No tool call found for {_OUTPUTS[kind]} output with call_id {id}."
                yield error("orphan-result", message, "input")
            waiting.pop(id, None)
        elif id is not None:
            made.add(id)
            if kind in _CALLS:
                waiting[id] = _CALLS[kind]
    for id, words in waiting.items():
        yield error("unanswered-call", f"No tool output found for {words} {id}.", "input")
