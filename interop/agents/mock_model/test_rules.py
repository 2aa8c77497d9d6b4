"""Each rule refuses a request that differs from a sound one by one change."""

import re
from pathlib import Path

import pytest

from interop.agents.mock_model import Mock, signatures
from interop.agents.mock_model.samples import SOUND, png, post

GONE = object()


def change(body, place, value):
    """Set the value at a dotted place. `GONE` deletes it, and a last step of `+` appends it."""
    *parents, last = [int(step) if step.isdigit() else step for step in place.split(".")]
    for step in parents:
        body = body[step]
    if value is GONE:
        del body[last]
    elif last == "+":
        body.append(value)
    else:
        body[last] = value


def source(kind, data, media_type="image/png"):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def image_url(url):
    return {"type": "image_url", "image_url": {"url": url}}


def said(role, content):
    return {"role": role, "content": content}


CALL = {"type": "tool_use", "id": "toolu_1", "name": "ls", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1"}
MARKED = text("Be brief.") | {"cache_control": {"type": "ephemeral"}}
PNG_URL = f"data:image/png;base64,{png()}"
FROM_OPENAI, FROM_ANTHROPIC = signatures.issue("openai"), signatures.issue("anthropic")
PROMPT, REPLY, ANSWER = "messages.0.content", "messages.1.content", "messages.2.content"
CHAT_CALL = "messages.1.tool_calls.0"
FUNCTION = "tools.0.functionDeclarations.0"

# The sound request, the place and value of the change, the rule, and words of the error.
# fmt: off
CASES = [
    ("anthropic", "messages.2", GONE, "unanswered-call", "without `tool_result` blocks"),
    ("anthropic", ANSWER, [text("First."), RESULT], "unanswered-call", "immediately after"),
    ("anthropic", f"{REPLY}.1", GONE, "orphan-result", "unexpected `tool_use_id`"),
    ("anthropic", f"{ANSWER}.+", RESULT, "repeated-result", "a single result"),
    ("anthropic", f"{REPLY}.+", CALL, "repeated-call-id", "must be unique"),
    ("anthropic", f"{REPLY}.1.id", "functions.ls:0", "call-id", "should match pattern"),
    ("anthropic", f"{REPLY}.+", CALL | {"type": "server_tool_use"}, "call-id", "srvtoolu_"),
    ("anthropic", f"{REPLY}.1.input", "ls", "arguments", "valid dictionary"),
    ("anthropic", f"{REPLY}.1.call_id", "x", "unknown-field", "Extra inputs"),
    ("anthropic", f"{REPLY}.1.id", GONE, "malformed", "missing"),
    ("anthropic", f"{REPLY}.0.signature", FROM_OPENAI, "signature", "Invalid `signature`"),
    ("anthropic", f"{REPLY}.0.signature", "", "signature", "Invalid `signature`"),
    ("anthropic", f"{REPLY}.0.signature", GONE, "signature", "Field required"),
    ("anthropic", f"{REPLY}.0.thinking", "Edited.", "signature", "Invalid `signature`"),
    ("anthropic", f"{REPLY}.0", {"type": "redacted_thinking", "data": "x"}, "signature", "`data`"),
    ("anthropic", f"{REPLY}.0", GONE, "reasoning-not-returned", "Expected `thinking`"),
    ("anthropic", PROMPT, [], "empty-message", "non-empty content"),
    ("anthropic", "messages", [], "empty-message", "at least one message"),
    ("anthropic", f"{PROMPT}.0.text", "", "empty-text", "must be non-empty"),
    ("anthropic", f"{PROMPT}.0.text", "\n", "empty-text", "non-whitespace"),
    ("anthropic", "system", " ", "empty-text", "system: text"),
    ("anthropic", f"{PROMPT}.0.text", "\ud83d", "half-surrogate", "no low surrogate"),
    ("anthropic", f"{ANSWER}.0", RESULT | {"is_error": True}, "failed-result", "cannot be empty"),
    ("anthropic", f"{ANSWER}.0", RESULT | {"is_error": True, "content": [source("image", png())]},
     "failed-result", "must be type `text`"),
    ("anthropic", "messages.0.role", "tool", "role", "Allowed roles"),
    ("anthropic", "messages.+", said("system", "Be brief."), "role", "not supported on this model"),
    ("opus", "messages.0.role", "system", "role", "top-level `system`"),
    ("anthropic", "messages.+", said("assistant", "It has "), "prefill", "trailing whitespace"),
    ("opus", "messages.+", said("assistant", "It has"), "prefill", "does not support"),
    ("anthropic", "max_tokens", GONE, "output-limit", "Field required"),
    ("anthropic", "max_tokens", 128_000, "output-limit", "128000 > 64000"),
    ("anthropic", "max_tokens", 2000, "thinking-setting", "must be greater"),
    ("anthropic", "thinking.budget_tokens", 1023, "thinking-setting", "1024"),
    ("anthropic", "thinking", {"type": "adaptive"}, "thinking-setting", "adaptive"),
    ("anthropic", "tool_choice", {"type": "any"}, "thinking-setting", "forces tool use"),
    ("anthropic", "temperature", 0.2, "sampling", "only be set to 1"),
    ("anthropic", "system", [MARKED] * 5, "cache-marks", "Found 5"),
    ("anthropic", "tools.0.name", "fs.ls", "tool-name", "should match pattern"),
    ("anthropic", "tools.+", {"name": "ls"}, "tool-name", "must be unique"),
    ("anthropic", "tools.0.input_schema.type", "OBJECT", "tool-schema", "should be 'object'"),
    ("anthropic", "tools.0.input_schema.anyOf", [], "tool-schema", "at the top level"),
    ("anthropic", "tools.0.input_schema.properties", {"$top": {}}, "tool-schema", "Property keys"),
    ("anthropic", PROMPT, [source("image", png(8001))], "image-sides", "8000 pixels"),
    ("anthropic", PROMPT, [source("image", png(8, 2001))] * 21, "image-sides", "2000 pixels"),
    ("anthropic", PROMPT, [source("image", png())] * 101, "image-count", "101 images"),
    ("anthropic", PROMPT, [source("image", png(padding=4 * 2**20))], "image-bytes", "5 MB"),
    ("anthropic", PROMPT, [source("image", png(padding=25 * 2**20))], "request-size", "too_large"),
    ("anthropic", PROMPT, [source("image", png(), "image/jpeg")], "bad-image", "does not match"),
    ("anthropic", f"{ANSWER}.0.content", [source("image", "AAAA")], "bad-image", "Could not"),
    ("anthropic", PROMPT, [source("document", "PGh0bWw+")], "bad-document", "PDF"),
    ("anthropic", PROMPT, "word " * 200_001, "overflow", "> 200000 maximum"),

    ("chat", "messages.2", said("user", "Stop."), "unanswered-call", "must be followed by tool"),
    ("chat", "messages.1", GONE, "orphan-result", "must be a response"),
    ("chat", f"{CHAT_CALL}.id", "x" * 41, "call-id", "maximum length 40"),
    ("gpt-5", f"{CHAT_CALL}.id", "x" * 65, "call-id", "maximum length 64"),
    ("chat", f"{CHAT_CALL}.function.name", "fs.ls", "tool-name", "does not match pattern"),
    ("chat", "tools.0.function.name", "x" * 65, "tool-name", "too long"),
    ("chat", f"{CHAT_CALL}.function.arguments", {}, "arguments", "expected a string"),
    ("chat", "tools.0.function.parameters", {"type": "array"}, "tool-schema", "missing items"),
    ("chat", "messages.1.tool_calls", [], "empty-message", "empty array"),
    ("chat", PROMPT, None, "empty-message", "got null"),
    ("chat", ANSWER, [image_url(PNG_URL)], "part-type", "'image_url'"),
    ("chat", REPLY, [text("Look.", "reasoning")], "part-type", "'reasoning'"),
    ("chat", PROMPT, [image_url("cart.png")], "bad-image", "valid URL"),
    ("chat", PROMPT, [image_url("data:image/svg+xml;base64,PHN2Zz4=")], "bad-image", "unsupported"),
    ("chat", "max_tokens", 128_000, "output-limit", "at most 16384"),
    ("gpt-5", "max_tokens", 100, "output-limit", "Use 'max_completion_tokens'"),
    ("gpt-5", "temperature", 0.2, "sampling", "'temperature'"),
    ("chat", PROMPT, "word " * 128_001, "overflow", "context_length_exceeded"),
    ("deepseek", "messages.1.reasoning_content", GONE, "reasoning-not-returned", "passed back"),
    ("deepseek", "messages.0.role", "developer", "role", "unknown variant `developer`"),
    ("deepseek", PROMPT, [image_url(PNG_URL)], "part-type", "expected `text`"),
    ("deepseek", "max_tokens", 10**6, "output-limit", "valid range"),
    ("mistral", f"{CHAT_CALL}.id", "call_1", "call-id", "with a length of 9"),
    ("mistral", "messages.+", said("user", "Go on."), "role", "'user' after role 'tool'"),
    ("mistral", "max_completion_tokens", 100, "unknown-field", "extra_forbidden"),
    ("mistral", "messages.1.reasoning_content", "Look.", "unknown-field", "reasoning_content"),
    ("gemini-chat", f"{CHAT_CALL}.extra_content", GONE, "reasoning-not-returned", "missing a"),
    ("gemini-chat", f"{CHAT_CALL}.extra_content.google.thought_signature", FROM_OPENAI,
     "signature", "Corrupted"),

    ("responses", "input.3", GONE, "unanswered-call", "No tool output found"),
    ("responses", "input.2", GONE, "orphan-result", "No tool call found"),
    ("responses", "input.2.call_id", "x" * 65, "call-id", "maximum length 64"),
    ("responses", "input.2.call_id", "", "call-id", "empty string"),
    ("responses", "input.2.id", "ctc_1", "item-id", "begins with 'fc'"),
    ("responses", "input.2.id", "fc_" + "x" * 62, "item-id", "too long"),
    ("responses", "input.3.id", "rs_1", "item-id", "Duplicate item"),
    ("responses", "input.2.name", "fs.ls", "tool-name", "does not match pattern"),
    ("responses", "input.2.arguments", {}, "arguments", "expected a string"),
    ("responses", "input.1.encrypted_content", FROM_ANTHROPIC, "signature", "not be verified"),
    ("responses", "input.1.encrypted_content", GONE, "reasoning-not-returned", "not persisted"),
    ("responses", "input.1.content", [text("Look.")], "reasoning-content", "maximum length 0"),
    ("responses", "input.+", said("assistant", [text("Hi", "input_text")]), "part-type", "output_"),
    ("responses", "input.3.output", [{"type": "input_image", "image_url": "x"}],
     "bad-image", "valid URL"),
    ("responses", "tools.0", {"type": "function", "name": "ls", "strict": True,
     "parameters": {"type": "object"}}, "tool-schema", "additionalProperties"),
    ("responses", "max_output_tokens", 1, "output-limit", ">= 16"),
    ("responses", "top_p", 0.5, "sampling", "'top_p'"),
    ("responses", "input", "word " * 272_001, "overflow", "context_length_exceeded"),

    ("gemini", "contents.1.parts.+", {"functionCall": {"name": "ls"}}, "unanswered-call", "equal"),
    ("gemini", "contents.1", GONE, "orphan-result", "after a function call turn"),
    ("gemini", "contents.0", GONE, "role", "after a user turn"),
    ("gemini", "contents.0.role", "assistant", "role", "valid role"),
    ("gemini", "contents.1.parts.0.thoughtSignature", GONE, "reasoning-not-returned", "missing a"),
    ("gemini", "contents.1.parts.0.thoughtSignature", FROM_ANTHROPIC, "signature", "Corrupted"),
    ("gemini", "contents.0.parts", [], "empty-message", "must not be empty"),
    ("gemini", "contents.0.parts.0", {}, "empty-message", "required oneof"),
    ("gemini", "contents.0.parts.0.type", "text", "unknown-field", "Cannot find field"),
    ("gemini", "contents.2.parts.0.functionResponse.response", "x", "arguments", "Struct"),
    ("gemini", "contents.2.parts.0.functionResponse.name", "", "tool-name", "cannot be empty"),
    ("gemini", "contents.0.parts.0", {"inline_data": {"mime_type": "image/png", "data": "AAAA"}},
     "bad-image", "Unable to process"),
    ("gemini", f"{FUNCTION}.name", "1ls", "tool-name", "Must start with"),
    ("gemini", f"{FUNCTION}.parameters", {"items": {"const": 1}}, "tool-schema", "const"),
    ("gemini", f"{FUNCTION}.parameters", {"type": ["string"]}, "tool-schema", "not repeating"),
    ("gemini-2", "generationConfig", {"thinkingConfig": {"thinkingBudget": 0}},
     "thinking-setting", "between 128"),
    ("gemini-2", "generationConfig", {"thinkingConfig": {"thinkingLevel": "LOW"}},
     "thinking-setting", "not supported"),
]
# fmt: on


@pytest.mark.parametrize("server", SOUND)
def test_a_sound_request_is_answered(server):
    with Mock() as mock:
        assert post(mock, *SOUND[server]()).status == 200


@pytest.mark.parametrize(
    ("server", "place", "value", "rule", "words"),
    [pytest.param(*case, id=f"{case[0]}-{case[3]}") for case in CASES],
)
def test_one_change_breaks_one_rule(server, place, value, rule, words):
    path, body = SOUND[server]()
    change(body, place, value)
    with Mock(refuses=[rule]) as mock:
        response = post(mock, path, body)
        assert 400 <= response.status < 500
        assert words in response.read().decode()


@pytest.mark.parametrize(
    ("server", "place", "value"),
    [
        ("anthropic", PROMPT, [source("image", png(8000, 8000))] * 20),
        ("anthropic", PROMPT, "word " * 199_000),
        ("deepseek", "messages.1.reasoning_content", ""),
        ("gemini", "contents.1.parts.0.thoughtSignature", "skip_thought_signature_validator"),
        ("gemini-2", "contents.1.parts.0.thoughtSignature", GONE),
    ],
    ids=["images", "tokens", "empty reasoning", "stand-in", "unsigned"],
)
def test_what_lies_just_within_a_rule_is_answered(server, place, value):
    path, body = SOUND[server]()
    change(body, place, value)
    with Mock() as mock:
        assert post(mock, path, body).status == 200


def test_the_mock_imports_nothing_of_the_product():
    for path in Path(__file__).parent.glob("*.py"):
        assert not re.search(r"^\s*(from|import) dragoman", path.read_text(), re.MULTILINE)
