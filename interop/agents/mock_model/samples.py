"""For the mock's own tests: a sound request of each API, and a way to send one."""

import json
import struct
from base64 import b64encode
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from interop.agents.mock_model import signatures


def png(width=8, height=8, padding=0):
    """The Base64 of a PNG's header, which is all that the mock reads."""
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)
    return b64encode(header + bytes(padding)).decode()


def anthropic(model="claude-sonnet-4-5"):
    signature = signatures.issue("anthropic", "Look.", None)
    thinking = {"type": "thinking", "thinking": "Look.", "signature": signature}
    call = {"type": "tool_use", "id": "toolu_1", "name": "ls", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "cart.py"}
    return "/v1/messages", {
        "model": model,
        "max_tokens": 4000,
        "thinking": {"type": "enabled", "budget_tokens": 2000},
        "tools": [{"name": "ls", "input_schema": {"type": "object"}}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "List."}]},
            {"role": "assistant", "content": [thinking, call]},
            {"role": "user", "content": [result]},
        ],
    }


def chat(model="gpt-4o"):
    call = {"id": "abcdefghi", "type": "function", "function": {"name": "ls", "arguments": "{}"}}
    reply = {"role": "assistant", "tool_calls": [call]}
    if model.startswith("deepseek"):
        reply["reasoning_content"] = "Look."
    if model.startswith("gemini"):
        call["extra_content"] = {"google": {"thought_signature": signatures.issue("gemini")}}
    return "/v1/chat/completions", {
        "model": model,
        "tools": [{"type": "function", "function": {"name": "ls"}}],
        "messages": [
            {"role": "user", "content": "List."},
            reply,
            {"role": "tool", "tool_call_id": "abcdefghi", "content": "cart.py"},
        ],
    }


def responses(model="gpt-5.5"):
    sealed = signatures.issue("openai")
    return "/v1/responses", {
        "model": model,
        "store": False,
        "tools": [{"type": "function", "name": "ls"}],
        "input": [
            {"role": "user", "content": "List."},
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": sealed},
            {"type": "function_call", "call_id": "call_1", "name": "ls", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "call_1", "output": "cart.py"},
        ],
    }


def gemini(model="gemini-3.1-pro-preview"):
    call = {"functionCall": {"name": "ls"}, "thoughtSignature": signatures.issue("gemini")}
    return f"/v1beta/models/{model}:generateContent", {
        "tools": [{"functionDeclarations": [{"name": "ls"}]}],
        "contents": [
            {"role": "user", "parts": [{"text": "List."}]},
            {"role": "model", "parts": [call]},
            {"role": "user", "parts": [{"functionResponse": {"name": "ls", "response": {}}}]},
        ],
    }


SOUND = {
    "anthropic": anthropic,
    "opus": lambda: anthropic("claude-opus-5-6"),
    "chat": chat,
    "gpt-5": lambda: chat("gpt-5.5"),
    "deepseek": lambda: chat("deepseek-v4-pro"),
    "mistral": lambda: chat("mistral-large-latest"),
    "gemini-chat": lambda: chat("gemini-3.8-flash"),
    "responses": responses,
    "gemini": gemini,
    "gemini-2": lambda: gemini("gemini-2.5-pro"),
}


def streamed(path, body):
    if path.endswith(":generateContent"):
        return path.replace(":generate", ":streamGenerate"), body
    return path, body | {"stream": True}


def post(mock, path, body, headers=None):
    """The HTTP response, whatever its status."""
    try:
        return urlopen(Request(mock.url + path, json.dumps(body).encode(), headers or {}))
    except HTTPError as response:
        return response
