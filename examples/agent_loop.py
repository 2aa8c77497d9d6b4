"""An agent loop that calls an MCP server's tools, and asks another provider on every turn.

    python agent_loop.py QUESTION SERVER_COMMAND...

It needs ANTHROPIC_API_KEY, OPENAI_API_KEY and GEMINI_API_KEY.
"""

import json
import os
import subprocess
import sys
from itertools import count, cycle, islice
from urllib.request import Request, urlopen

import dragoman
from dragoman import TextContent, ToolResultMessage, UserMessage

REVISION = "2025-06-18"
MODELS = {
    "anthropic": "claude-haiku-4-5",
    "gemini": "gemini-2.5-flash",
    "openai-chat": "gpt-5-mini",
}


def answer(question, ask, call_server, turns=12):
    """`ask` posts a request to an API, and `call_server` gives the result of an MCP request."""

    def mcp(method, params):
        return dragoman.lift(f"mcp@{REVISION}", call_server(method, params), method=method)

    tools = mcp("tools/list", {}).tools
    history = [UserMessage((TextContent(question),))]
    for api in islice(cycle(MODELS), turns):
        request = dragoman.lower(api, [*tools, *history], model=MODELS[api])
        reply = dragoman.lift(api, ask(api, request.wire))
        if not reply.tool_calls:
            return reply.text
        history += reply.messages
        for call in reply.tool_calls:
            name = request.renames.tools.get(call.name, call.name)
            result = mcp("tools/call", {"name": name, "arguments": call.arguments()})
            history.append(ToolResultMessage(call.id, result, call.name))
    raise RuntimeError(f"no answer after {turns} turns")


def post(api, body):
    if api == "anthropic":
        url = "https://api.anthropic.com/v1/messages"
        headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    elif api == "gemini":
        url = (
            f"https://generativelanguage.googleapis.com/v1beta/models/{MODELS[api]}:generateContent"
        )
        headers = {"x-goog-api-key": os.environ["GEMINI_API_KEY"]}
    else:
        url = "https://api.openai.com/v1/chat/completions"
        headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    headers["content-type"] = "application/json"
    with urlopen(Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)


def connect(server):
    """Greets a server that speaks over standard input and output, and gives its `call_server`."""
    ids = count()

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    def call_server(method, params):
        send(id=next(ids), method=method, params=params)
        return next(m for m in map(json.loads, server.stdout) if "method" not in m)["result"]

    client = {"name": "agent-loop", "version": "1"}
    call_server(
        "initialize", {"protocolVersion": REVISION, "capabilities": {}, "clientInfo": client}
    )
    send(method="notifications/initialized")
    return call_server


if __name__ == "__main__":
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(sys.argv[2:], **pipes) as process:
        print(answer(sys.argv[1], post, connect(process)))
