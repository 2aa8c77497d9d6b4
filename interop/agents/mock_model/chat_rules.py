"""What servers of Chat Completions refuse, in the words of their errors.

The model's name chooses the vendor. An unknown name gets OpenAI's rules for a history.
"""

import re
from itertools import pairwise

from interop.agents.mock_model import gemini_rules, openai
from interop.agents.mock_model.exchange import Refusal
from interop.agents.mock_model.openai import error

DEEPSEEK = "deepseek"
GEMINI = "gemini"
MISTRAL = "(open-)?(mistral|ministral|magistral|devstral|codestral|pixtral)"

_TEXT_ONLY = ("text",)
_PART_TYPES = {
    "user": ("text", "image_url", "input_audio", "file"),
    "assistant": ("text", "refusal"),
}


def mistral_error(rule, message, error_type, code, status=400):
    body = {"object": "error", "message": message, "type": error_type, "param": None, "code": code}
    return Refusal(rule, status, body)


def overflow(request):
    window, _ = request.limits()
    tokens = max(request.tokens(), window + 1)
    if request.is_model(GEMINI):
        return _from_gemini(gemini_rules.overflow(request))
    if request.is_model(MISTRAL):
        message = (
            f"Prompt contains {tokens} tokens and 0 draft tokens, too large for model with "
            f"{window} maximum context length"
        )
        return mistral_error("overflow", message, "invalid_request_invalid_args", "3051")
    opening = f"This model's maximum context length is {window} tokens. However, "
    if request.is_model(DEEPSEEK):
        message = (
            f"you requested {tokens} tokens. Please reduce the length of the messages or "
            "completion."
        )
        return _from_deepseek("overflow", opening + message)
    message = (
        f"your messages resulted in {tokens} tokens. Please reduce the length of the messages."
    )
    return error("overflow", opening + message, "messages", "context_length_exceeded")


def refusals(request):
    body = request.body
    for pattern, rules in _VENDORS.items():
        if request.is_model(pattern):
            yield from rules(request)
    if not body["messages"]:
        yield _empty_array("messages")
    for index, tool in enumerate(body.get("tools") or ()):
        if "function" in tool:
            yield from openai.bad_function(request, f"tools[{index}].function", tool["function"])
    for index, message in enumerate(body["messages"]):
        yield from _message(request, f"messages[{index}]", message)
    yield from _pairing(body["messages"])
    if request.tokens() > request.limits()[0]:
        yield overflow(request)


def _message(request, place, message):
    calls = message.get("tool_calls")
    if calls == [] and not request.is_model(MISTRAL):
        yield _empty_array(f"{place}.tool_calls")
    if message.get("content") is None and not (
        calls or message.get("function_call") or message.get("audio")
    ):
        text = "Invalid value for 'content': expected a string, got null."
        yield error("empty-message", text, f"{place}.content")
    for index, call in enumerate(calls or ()):
        call_place = f"{place}.tool_calls[{index}]"
        most = 40 if request.is_model(r"gpt-4|o\d") else 64
        yield from openai.too_long("call-id", f"{call_place}.id", call["id"], most)
        if function := call.get("function"):
            yield from openai.bad_name(f"{call_place}.function.name", function["name"])
            if not isinstance(function.get("arguments", ""), str):
                field = f"{call_place}.function.arguments"
                text = f"Invalid type for '{field}': expected a string, but got an object instead."
                yield error("arguments", text, field, "invalid_type")
    for index, part in enumerate(_parts(message)):
        if part["type"] == "image_url" and isinstance(part["image_url"], dict):
            url = part["image_url"]["url"]
            yield from openai.bad_image(f"{place}.content[{index}].image_url.url", url)


def _pairing(messages):
    waiting = []
    for index, message in enumerate([*messages, {"role": "user"}]):
        place = f"messages.[{index}].role"
        if message["role"] == "tool":
            if message["tool_call_id"] in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                text = (
                    "Invalid parameter: messages with role 'tool' must be a response to a "
                    "preceeding message with 'tool_calls'."
                )
                yield error("orphan-result", text, place)
            continue
        if waiting:
            text = (
                "An assistant message with 'tool_calls' must be followed by tool messages "
                "responding to each 'tool_call_id'. The following tool_call_ids did not have "
                f"response messages: {', '.join(waiting)}"
            )
            yield error("unanswered-call", text, place)
        waiting = [call["id"] for call in message.get("tool_calls") or ()]


def _openai(request):
    body, (_, most) = request.body, request.limits()
    if body.get("max_tokens") is not None and request.is_model(openai.REASONING_MODEL):
        message = (
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use "
            "'max_completion_tokens' instead."
        )
        yield error("output-limit", message, "max_tokens", "unsupported_parameter")
    if (limit := body.get("max_tokens") or body.get("max_completion_tokens") or 0) > most:
        message = (
            f"max_tokens is too large: {limit}. This model supports at most {most} completion "
            f"tokens, whereas you provided {limit}."
        )
        yield error("output-limit", message, "max_tokens", "invalid_value")
    yield from openai.bad_sampling(request, body.get("reasoning_effort"))
    for index, message in enumerate(body["messages"]):
        allowed = _PART_TYPES.get(message["role"], _TEXT_ONLY)
        for part in _parts(message):
            if part["type"] not in allowed:
                supported = ", ".join(f"'{each}'" for each in allowed)
                text = f"Invalid value: '{part['type']}'. Supported values are: {supported}."
                yield error("part-type", text, f"messages[{index}].content", "invalid_value")


def _deepseek(request):
    body, (_, most) = request.body, request.limits()
    if (body.get("max_tokens") or 0) > most:
        message = f"Invalid max_tokens value, the valid range of max_tokens is [1, {most}]"
        yield _from_deepseek("output-limit", message)
    default = "disabled" if request.is_model("deepseek-chat") else "enabled"
    is_thinking = (body.get("thinking") or {}).get("type", default) != "disabled"
    for index, message in enumerate(body["messages"]):
        unreadable = f"Failed to deserialize the JSON body into the target type: messages[{index}]"
        if message["role"] == "developer":
            yield _from_deepseek("role", f"{unreadable}.role: unknown variant `developer`")
        for part in _parts(message):
            if part["type"] != "text":
                text = f"{unreadable}: unknown variant `{part['type']}`, expected `text`"
                yield _from_deepseek("part-type", text)
        if is_thinking and message.get("tool_calls") and message.get("reasoning_content") is None:
            text = "The `reasoning_content` in the thinking mode must be passed back to the API."
            yield _from_deepseek("reasoning-not-returned", text)


def _mistral(request):
    body, messages = request.body, request.body["messages"]
    extra = [[name] for name in ("max_completion_tokens", "store") if name in body]
    extra += [
        ["messages", index, message["role"], "reasoning_content"]
        for index, message in enumerate(messages)
        if "reasoning_content" in message
    ]
    for path in extra:
        detail = {
            "type": "extra_forbidden",
            "loc": ["body", *path],
            "msg": "Extra inputs are not permitted",
        }
        yield mistral_error(
            "unknown-field", {"detail": [detail]}, "invalid_request_error", None, 422
        )
    for message in messages:
        for call in message.get("tool_calls") or ():
            if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                text = (
                    f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."
                )
                yield mistral_error("call-id", text, "invalid_function_call", "3280")
    for before, after in pairwise(message["role"] for message in messages):
        if (before, after) in {("tool", "user"), ("tool", "system"), ("assistant", "system")}:
            text = f"Unexpected role '{after}' after role '{before}'"
            yield mistral_error("role", text, "invalid_request_message_order", "3230")


def _gemini(request):
    messages = request.body["messages"]
    last_prompt = max((i for i, each in enumerate(messages) if each["role"] == "user"), default=-1)
    for index, message in enumerate(messages):
        for position, call in enumerate(message.get("tool_calls") or ()):
            signature = (call.get("extra_content") or {}).get("google", {}).get("thought_signature")
            is_required = index > last_prompt and position == 0
            found = gemini_rules.bad_signature(
                request, signature, is_required, call["function"]["name"], index
            )
            yield from map(_from_gemini, found)


_VENDORS = {openai.OWN_MODEL: _openai, DEEPSEEK: _deepseek, MISTRAL: _mistral, GEMINI: _gemini}


def _parts(message):
    return message["content"] if isinstance(message.get("content"), list) else []


def _empty_array(place):
    message = (
        f"Invalid '{place}': empty array. Expected an array with minimum length 1, but got an "
        "empty array instead."
    )
    return error("empty-message", message, place, "empty_array")


def _from_deepseek(rule, message):
    return error(rule, message, code="invalid_request_error")


def _from_gemini(refusal):
    """Google's Chat endpoint puts its usual error in a list."""
    return refusal._replace(body=[refusal.body])
