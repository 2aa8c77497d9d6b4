"""What Anthropic's Messages API refuses, in the words of its errors."""

import re
from itertools import groupby, pairwise
from typing import NamedTuple

from interop.agents.mock_model import media, signatures
from interop.agents.mock_model.exchange import Refusal, new_id

_UP_TO_4_5 = r"claude-(3|(haiku|sonnet|opus)-4([-.][015]|-2025|$))"
_BINDS_SIGNATURES = r"claude-fable-(5[-.][1-9]|[6-9])"
_THINKING = ("thinking", "redacted_thinking")
_FIELDS = {
    "text": {"text", "citations", "cache_control"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
    "tool_use": {"id", "name", "input", "caller", "toolset_name", "cache_control"},
    "tool_result": {
        "tool_use_id",
        "content",
        "is_error",
        "status",
        "toolset_name",
        "cache_control",
    },
}
_MAX_REQUEST_BYTES = 32 * 2**20
_MAX_IMAGE_BYTES = 5 * 2**20


class Turn(NamedTuple):
    """Neighbouring messages of one role, which the API joins before it judges them."""

    index: int
    """That of its first message."""
    role: str
    blocks: list

    def of_type(self, *types):
        return [block for block in self.blocks if block["type"] in types]


def error(rule, message, status=400, error_type="invalid_request_error"):
    details = {"type": error_type, "message": message}
    return Refusal(rule, status, {"type": "error", "error": details, "request_id": new_id("req_")})


def overflow(request):
    window, _ = request.limits()
    tokens = max(request.tokens(), window + 1)
    return error("overflow", f"prompt is too long: {tokens} tokens > {window} maximum")


def bound_to(request, message_count):
    """What a signature covers besides its own text: on newer models, all that came before it."""
    if not request.is_model(_BINDS_SIGNATURES):
        return None
    body = request.body
    messages = [(each["role"], _blocks(each)) for each in body["messages"][:message_count]]
    return _without_cache_marks([body.get("system"), body.get("tools"), messages])


def refusals(request):
    if request.size > _MAX_REQUEST_BYTES:
        yield error("request-size", "Request exceeds the maximum size", 413, "request_too_large")
    if request.has_half_surrogate():
        message = "The request body is not valid JSON: no low surrogate in string"
        yield error("half-surrogate", message)
    yield from _settings(request)
    yield from _tools(request.body.get("tools") or ())
    yield from _roles(request)
    for index in range(len(request.body["messages"])):
        yield from _message(request, index)
    turns = _turns(request.body["messages"])
    yield from _pairing(turns)
    yield from _open_tool_loop(request, turns)
    yield from _media(request)
    if request.tokens() > request.limits()[0]:
        yield overflow(request)


def _settings(request):
    body, (_, most) = request.body, request.limits()
    thinking, limit = body.get("thinking") or {}, body.get("max_tokens")
    if limit is None:
        yield error("output-limit", "max_tokens: Field required")
    elif limit > most:
        yield error(
            "output-limit",
            f"max_tokens: {limit} > {most}, which is the maximum allowed number of output tokens "
            f"for {request.model}",
        )
    if thinking.get("type") == "adaptive" and request.is_model(_UP_TO_4_5):
        yield error("thinking-setting", "adaptive thinking is not supported on this model")
    if thinking.get("type") == "enabled":
        if thinking["budget_tokens"] < 1024:
            message = (
                "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"
            )
            yield error("thinking-setting", message)
        if thinking["budget_tokens"] >= (limit or 0):
            message = "`max_tokens` must be greater than `thinking.budget_tokens`."
            yield error("thinking-setting", message)
        if (body.get("tool_choice") or {}).get("type") in ("any", "tool"):
            message = "Thinking may not be enabled when tool_choice forces tool use."
            yield error("thinking-setting", message)
        if body.get("temperature") not in (None, 1):
            yield error("sampling", "`temperature` may only be set to 1 when thinking is enabled.")
    system = _blocks({"content": body.get("system") or []})
    if any(not block["text"].strip() for block in system):
        yield error("empty-text", "system: text content blocks must contain non-whitespace text")
    markable = [*system, *(body.get("tools") or ())]
    markable += [block for message in body["messages"] for block in _blocks(message)]
    if (marks := sum(bool(each.get("cache_control")) for each in markable)) > 4:
        message = f"A maximum of 4 blocks with cache_control may be provided. Found {marks}."
        yield error("cache-marks", message)


def _tools(tools):
    names = [tool["name"] for tool in tools if "name" in tool]
    if len(set(names)) < len(names):
        yield error("tool-name", "tools: Tool names must be unique.")
    for index, tool in enumerate(tools):
        if tool.get("type") not in (None, "custom"):
            continue
        place, schema = f"tools.{index}.custom", tool["input_schema"]
        yield from _mismatch("tool-name", f"{place}.name", tool["name"], "[a-zA-Z0-9_-]{1,128}")
        if schema.get("type") != "object":
            yield error("tool-schema", f"{place}.input_schema.type: Input should be 'object'")
        if schema.keys() & {"oneOf", "allOf", "anyOf"}:
            yield error(
                "tool-schema",
                f"{place}.input_schema: input_schema does not support oneOf, allOf, or anyOf at "
                "the top level",
            )
        pattern = "[a-zA-Z0-9_.-]{1,64}"
        if not all(re.fullmatch(pattern, key) for key in schema.get("properties") or ()):
            yield error(
                "tool-schema",
                f"{place}.input_schema.properties: Property keys should match pattern "
                f"'^{pattern}$'",
            )


def _roles(request):
    messages = request.body["messages"]
    if not messages:
        yield error("empty-message", "messages: at least one message is required")
        return
    roles = [message["role"] for message in messages]
    for role in set(roles) - {"user", "assistant", "system"}:
        yield error(
            "role", f'messages: Unexpected role "{role}". Allowed roles are "user" or "assistant"'
        )
    if roles[0] == "system":
        yield error(
            "role",
            'messages: Unexpected role "system". The Messages API accepts a top-level `system` '
            'parameter, not "system" as an input message role.',
        )
    if "system" in roles and request.is_model(_UP_TO_4_5):
        yield error("role", "role 'system' is not supported on this model")
    last_blocks = _blocks(messages[-1])
    if roles[-1] == "assistant" and last_blocks and "text" in last_blocks[-1]:
        if request.is_model("claude") and not request.is_model(_UP_TO_4_5):
            yield error(
                "prefill",
                "This model does not support assistant message prefill. The conversation must end "
                "with a user message.",
            )
        if last_blocks[-1]["text"][-1:].isspace():
            message = "messages: final assistant content cannot end with trailing whitespace"
            yield error("prefill", message)


def _message(request, index):
    message = request.body["messages"][index]
    blocks, is_assistant = _blocks(message), message["role"] == "assistant"
    is_prefill = is_assistant and index == len(request.body["messages"]) - 1
    if not blocks and not is_prefill and message["role"] != "system":
        yield error(
            "empty-message",
            f"messages.{index}: all messages must have non-empty content except for the optional "
            "final assistant message",
        )
    for position, block in enumerate(blocks):
        kind = block["type"]
        place = f"messages.{index}.content.{position}"
        for name in sorted(block.keys() - {"type"} - _FIELDS.get(kind, block.keys())):
            yield error("unknown-field", f"{place}.{kind}.{name}: Extra inputs are not permitted")
        if kind == "text":
            yield from _text(block["text"], may_be_blank=is_assistant and len(blocks) > 1)
        elif kind in _THINKING:
            yield from _thinking(request, index, place, block)
        elif kind == "tool_use":
            yield from _mismatch("call-id", f"{place}.{kind}.id", block["id"], "[a-zA-Z0-9_-]+")
            if not isinstance(block["input"], dict):
                yield error(
                    "arguments", f"{place}.{kind}.input: Input should be a valid dictionary"
                )
        elif kind == "server_tool_use":
            pattern = "srvtoolu_[a-zA-Z0-9_]+"
            yield from _mismatch("call-id", f"{place}.{kind}.id", block["id"], pattern)
        elif kind == "tool_result":
            yield from _result(f"{place}.{kind}", block)


def _text(text, may_be_blank):
    if not text:
        yield error("empty-text", "messages: text content blocks must be non-empty")
    elif text.isspace() and not may_be_blank:
        yield error("empty-text", "messages: text content blocks must contain non-whitespace text")


def _thinking(request, index, place, block):
    if block["type"] == "redacted_thinking":
        if not signatures.verify("anthropic", block["data"]):
            yield error("signature", f"{place}: Invalid `data` in `redacted_thinking` block")
        return
    binding = (request.body.get("thinking") or {}).get("block_binding") or {}
    if "signature" not in block:
        yield error("signature", f"{place}.thinking.signature: Field required")
    elif binding.get("prefix_mismatch_behavior") != "drop_block":
        signed = (block["thinking"], bound_to(request, index))
        if not signatures.verify("anthropic", block["signature"], *signed):
            yield error("signature", f"{place}: Invalid `signature` in `thinking` block")


def _result(place, block):
    content = _blocks(block)
    if block.get("is_error") and not content:
        yield error("failed-result", f"{place}: content cannot be empty if `is_error` is true")
    if block.get("is_error") and any(each["type"] != "text" for each in content):
        message = f"{place}: all content must be type `text` if `is_error` is true"
        yield error("failed-result", message)
    for each in content:
        if each["type"] == "text":
            yield from _text(each["text"], may_be_blank=True)


def _pairing(turns):
    seen, running = set(), set()
    nothing = Turn(0, "user", [])
    for before, turn in pairwise([nothing, *turns, nothing]):
        calls = [block["id"] for block in before.of_type("tool_use")]
        for id in calls:
            if id in seen:
                yield error(
                    "repeated-call-id", f"messages.{before.index}: `tool_use` ids must be unique"
                )
            seen.add(id)
        results = turn.of_type("tool_result")
        answered = set()
        for result in results:
            id, place = (
                result["tool_use_id"],
                f"messages.{turn.index}.content.{turn.blocks.index(result)}",
            )
            if id not in calls and id not in running:
                yield error(
                    "orphan-result",
                    f"{place}: unexpected `tool_use_id` found in `tool_result` blocks: {id}. Each "
                    "`tool_result` block must have a corresponding `tool_use` block in the "
                    "previous message.",
                )
            elif id in answered and id not in running:
                yield error(
                    "repeated-result",
                    f"{place}: each tool_use must have a single result. Found multiple "
                    f"`tool_result` blocks with id: {id}",
                )
            answered.add(id)
            if result.get("status") == "running":
                running.add(id)
        # A result counts only if no other block comes before it.
        leading = {block.get("tool_use_id") for block in turn.blocks[: len(results)]}
        if missing := [id for id in calls if id not in leading]:
            yield error(
                "unanswered-call",
                f"messages.{before.index}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {', '.join(missing)}. Each `tool_use` block must have a "
                "corresponding `tool_result` block in the next message.",
            )


def _open_tool_loop(request, turns):
    """With a thinking budget, the reply whose calls are being answered must open with thinking."""
    if (request.body.get("thinking") or {}).get("type") != "enabled":
        return
    opening = None
    for turn in turns:
        if turn.role == "user" and not turn.of_type("tool_result"):
            opening = None
        elif turn.role == "assistant":
            opening = opening or turn
    if opening is None or not turns[-1].of_type("tool_result"):
        return
    # The real model would have thought first. A script need not, so the mock's own calls pass.
    is_scripted = any(call["id"] in request.own_call_ids for call in opening.of_type("tool_use"))
    first = opening.blocks[0]["type"]
    if first not in _THINKING and not is_scripted and turns[-1].blocks[-1]["type"] != "text":
        yield error(
            "reasoning-not-returned",
            f"messages.{opening.index}.content.0.type: Expected `thinking` or `redacted_thinking`, "
            f"but found `{first}`. When `thinking` is enabled, a final `assistant` message must "
            "start with a thinking block (preceeding the lastmost set of `tool_use` and "
            "`tool_result` blocks).",
        )


def _media(request):
    found = [
        (f"messages.{index}.content.{position}.{each['type']}.source", each["type"], each["source"])
        for index, message in enumerate(request.body["messages"])
        for position, block in enumerate(_blocks(message))
        for each in (_blocks(block) if block["type"] == "tool_result" else [block])
        if each["type"] in ("image", "document")
    ]
    image_count = sum(kind == "image" for _, kind, _ in found)
    most = 100 if request.is_model(_UP_TO_4_5) else 600
    if image_count > most:
        yield error(
            "image-count", f"Too much media: 0 document pages + {image_count} images > {most}"
        )
    for place, kind, source in found:
        if source["type"] == "base64" and kind == "image":
            yield from _image(f"{place}.base64", source, image_count)
        elif source["type"] == "base64" and not media.is_pdf(source["data"]):
            yield error("bad-document", f"{place}.base64.data: The PDF specified was not valid.")


def _image(place, source, image_count):
    image, size = media.image_in(source["data"]), len(source["data"])
    if size > _MAX_IMAGE_BYTES:
        message = f"{place}: image exceeds 5 MB maximum: {size} bytes > {_MAX_IMAGE_BYTES} bytes"
        yield error("image-bytes", message)
    elif image is None:
        yield error("bad-image", "Could not process image")
    elif image.media_type != source["media_type"]:
        message = (
            f"{place}.data: Image does not match the provided media type {source['media_type']}"
        )
        yield error("bad-image", message)
    elif max(image.width, image.height) > (2000 if image_count > 20 else 8000):
        limit = " for many-image requests: 2000" if image_count > 20 else ": 8000"
        yield error(
            "image-sides",
            f"{place}.data: At least one of the image dimensions exceed max allowed size{limit} "
            "pixels",
        )


def _mismatch(rule, place, text, pattern):
    if not re.fullmatch(pattern, text):
        yield error(rule, f"{place}: String should match pattern '^{pattern}$'")


def _blocks(holder):
    content = holder.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _turns(messages):
    spoken = [(index, each) for index, each in enumerate(messages) if each["role"] != "system"]
    turns = []
    for role, group in groupby(spoken, key=lambda pair: pair[1]["role"]):
        indexes, neighbours = zip(*group, strict=True)
        turns.append(Turn(indexes[0], role, [b for each in neighbours for b in _blocks(each)]))
    return turns


def _without_cache_marks(value):
    if isinstance(value, dict):
        return {k: _without_cache_marks(v) for k, v in value.items() if k != "cache_control"}
    if isinstance(value, list | tuple):
        return [_without_cache_marks(member) for member in value]
    return value
