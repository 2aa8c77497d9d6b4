import runpy
import subprocess
import sys

from dragoman.api import check
from tests.support.samples import ROOT

SERVER = """
import json, sys
tool = {"name": "shop.price", "title": "Price", "inputSchema": {"type": "object"}}
for message in map(json.loads, sys.stdin):
    if message["method"] == "tools/call":
        assert message["params"]["name"] == "shop.price"
        result = {"content": [], "structuredContent": {message["params"]["arguments"]["of"]: 3}}
    else:
        result = {"tools": [tool]}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""
THOUGHT = {"type": "thinking", "thinking": "Look it up.", "signature": "claude-signature"}


def test_the_example_changes_provider_on_every_turn():
    example = runpy.run_path(str(ROOT / "examples" / "agent_loop.py"))
    sent = []

    def ask(api, body):
        assert check(api, body, model="gemini-3-pro" if api == "gemini" else None) == []
        sent.append(body)
        if api == "anthropic" and len(sent) > 1:
            return {"id": "m", "content": [{"type": "text", "text": "Nine."}]}
        if api == "anthropic":
            call = {
                "type": "tool_use",
                "id": "t",
                "name": body["tools"][0]["name"],
                "input": {"of": "tea"},
            }
            return {"id": "m", "content": [THOUGHT, call], "stop_reason": "tool_use"}
        if api == "gemini":
            call = {
                "functionCall": {"name": "shop.price", "args": {"of": "jam"}},
                "thoughtSignature": "gemini-signature",
            }
            return {"candidates": [{"content": {"role": "model", "parts": [call]}}]}
        function = {"name": body["tools"][0]["function"]["name"], "arguments": '{"of": "rye"}'}
        calls = [{"id": "c", "type": "function", "function": function}]
        return {"choices": [{"message": {"role": "assistant", "tool_calls": calls}}]}

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVER], **pipes) as server:
        assert example["answer"]("How much?", ask, example["connect"](server)) == "Nine."

    _, to_gemini, to_chat, back = map(str, sent)
    assert "claude-signature" not in to_gemini + to_chat
    assert "gemini-signature" not in to_chat + back
    assert sent[-1]["messages"][1]["content"][0] == THOUGHT
    assert all(f'{{"{item}":3}}' in back for item in ("tea", "jam", "rye"))
