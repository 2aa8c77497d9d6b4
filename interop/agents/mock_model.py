"""A scripted model server on 127.0.0.1 that speaks four wire formats.

Anthropic Messages, OpenAI Responses, OpenAI Chat Completions and Gemini.
It validates nothing: it records each request and plays back a script.

A script is a list of steps. Each request takes the first unused step that fits
it; when none fits, the answer is the text "ok". A step is a dict:

    blocks        what the model says (see below)
    when          optional: text that must occur in the request's conversation
    side          optional: true if the step is for a request that offers no tools
    input_tokens  optional: the usage to report (a large one triggers compaction)
    error         instead of blocks: the error object of an HTTP 400 answer

Blocks:

    {"text": str}
    {"thinking": str, "signature": str}      the signature is the opaque payload
    {"redacted": str}
    {"call": name, "id": str, "args": dict}  "args" as a str is a free-form call
    {"raw": dict}                            a vendor block or item, sent as given
"""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_serial = itertools.count(1)


def _id(prefix, session):
    return f"{prefix}_mock{session}{next(_serial):04d}"


def _sse(events, named=True):
    return "".join(
        (f"event: {e['type']}\n" if named else "") + f"data: {json.dumps(e)}\n\n" for e in events
    )


def anthropic(body, blocks, tokens, new_id):
    content, events = [], []
    for index, b in enumerate(blocks):
        if "text" in b:
            whole = {"type": "text", "text": b["text"]}
            start, deltas = {**whole, "text": ""}, [{"type": "text_delta", "text": b["text"]}]
        elif "thinking" in b:
            whole = {"type": "thinking", "thinking": b["thinking"], "signature": b["signature"]}
            start = {**whole, "thinking": "", "signature": ""}
            deltas = [
                {"type": "thinking_delta", "thinking": b["thinking"]},
                {"type": "signature_delta", "signature": b["signature"]},
            ]
        elif "call" in b:
            whole = {"type": "tool_use", "id": b["id"], "name": b["call"], "input": b["args"]}
            start = {**whole, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(b["args"])}]
        else:
            whole = b.get("raw") or {"type": "redacted_thinking", "data": b["redacted"]}
            start, deltas = whole, []
            if "input" in whole:
                start = {**whole, "input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(whole["input"])}]
        content.append(whole)
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    stop = "tool_use" if any("call" in b for b in blocks) else "end_turn"
    message = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {"input_tokens": tokens, "output_tokens": 20},
    }
    if not body.get("stream"):
        return {**message, "content": content, "stop_reason": stop}
    return _sse(
        [
            {"type": "message_start", "message": message},
            *events,
            {
                "type": "message_delta",
                "delta": {"stop_reason": stop, "stop_sequence": None},
                "usage": {"output_tokens": 20},
            },
            {"type": "message_stop"},
        ]
    )


def responses(body, blocks, tokens, new_id):
    response = {
        "id": new_id("resp"),
        "object": "response",
        "created_at": 0,
        "model": body.get("model"),
    }
    items, events = [], [{"type": "response.created", "response": response}]
    for index, b in enumerate(blocks):
        start, deltas = {}, []
        if "text" in b:
            item = {
                "type": "message",
                "id": new_id("msg"),
                "role": "assistant",
                "content": [{"type": "output_text", "text": b["text"], "annotations": []}],
            }
            if "phase" in b:
                item["phase"] = b["phase"]
            start = {"content": []}
            deltas = [
                {"type": "response.output_text.delta", "content_index": 0, "delta": b["text"]}
            ]
        elif "thinking" in b or "redacted" in b:
            summary = [{"type": "summary_text", "text": b["thinking"]}] if "thinking" in b else []
            item = {
                "type": "reasoning",
                "id": new_id("rs"),
                "summary": summary,
                "encrypted_content": b.get("signature") or b.get("redacted"),
            }
            start = {"summary": []}
            deltas = [
                {
                    "type": "response.reasoning_summary_text.delta",
                    "summary_index": 0,
                    "delta": s["text"],
                }
                for s in summary
            ]
        elif "call" in b and isinstance(b["args"], str):
            item = {
                "type": "custom_tool_call",
                "id": new_id("ctc"),
                "status": "completed",
                "call_id": b["id"],
                "name": b["call"],
                "input": b["args"],
            }
        elif "call" in b:
            item = {
                "type": "function_call",
                "id": new_id("fc"),
                "status": "completed",
                "call_id": b["id"],
                "name": b["call"],
                "arguments": json.dumps(b["args"]),
            }
        else:
            item = b["raw"]
        if "namespace" in b:
            item["namespace"] = b["namespace"]
        items.append(item)
        events.append(
            {"type": "response.output_item.added", "output_index": index, "item": {**item, **start}}
        )
        events += [{**d, "item_id": item["id"], "output_index": index} for d in deltas]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    usage = {
        "input_tokens": tokens,
        "output_tokens": 20,
        "total_tokens": tokens + 20,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    done = {**response, "status": "completed", "output": items, "usage": usage}
    return (
        _sse([*events, {"type": "response.completed", "response": done}])
        if body.get("stream")
        else done
    )


def chat(body, blocks, tokens, new_id):
    calls = [
        {
            "index": i,
            "id": b["id"],
            "type": "function",
            "function": {"name": b["call"], "arguments": json.dumps(b["args"])},
        }
        for i, b in enumerate(b for b in blocks if "call" in b)
    ]
    message = {"role": "assistant", "content": "".join(b.get("text", "") for b in blocks)}
    if thinking := "".join(b.get("thinking", "") for b in blocks):
        message["reasoning_content"] = thinking
    if calls:
        message["tool_calls"] = calls
    head = {"id": new_id("chatcmpl"), "created": 0, "model": body.get("model")}
    finish = "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
    if not body.get("stream"):
        return {
            **head,
            "object": "chat.completion",
            "usage": usage,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        }
    head["object"] = "chat.completion.chunk"
    return (
        _sse(
            [
                {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
                {
                    **head,
                    "choices": [{"index": 0, "delta": {}, "finish_reason": finish}],
                    "usage": usage,
                },
            ],
            named=False,
        )
        + "data: [DONE]\n\n"
    )


def gemini(body, blocks, tokens, new_id, stream=True):
    parts, signature = [], None
    for b in blocks:
        if "thinking" in b:  # Gemini signs the part that follows a thought
            parts.append({"text": b["thinking"], "thought": True})
            signature = b["signature"]
            continue
        if "call" in b:
            part = {"functionCall": {"name": b["call"], "args": b["args"]}}
        else:
            part = b.get("raw") or {"text": b.get("text", "")}
        if signature:
            part["thoughtSignature"], signature = signature, None
        parts.append(part)
    reply = {
        "responseId": new_id("gen"),
        "candidates": [
            {"index": 0, "finishReason": "STOP", "content": {"role": "model", "parts": parts}}
        ],
        "usageMetadata": {
            "promptTokenCount": tokens,
            "candidatesTokenCount": 20,
            "totalTokenCount": tokens + 20,
        },
    }
    return _sse([reply], named=False) if stream else reply


def _gemini_once(*args):
    return gemini(*args, stream=False)


ROUTES = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
    ":generateContent": _gemini_once,
}


def conversation(body):
    """The message list of a request, in whichever wire format."""
    return body.get("messages") or body.get("input") or body.get("contents") or []


def offers_tools(body):
    """False for side requests such as title generation."""
    inline = any(
        isinstance(i, dict) and i.get("type") == "additional_tools" for i in conversation(body)
    )
    return bool(body.get("tools")) or inline


class Mock:
    """with Mock(script) as mock: point a tool at mock.url, then read mock.requests."""

    def __init__(self, script=(), is_side=None):
        self._is_side = is_side or (lambda body: not offers_tools(body))
        self.steps, self.requests = list(script), []
        self._lock = threading.Lock()
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw = self.rfile.read(int(self.headers.get("content-length", 0)))
                self.answer(*mock.respond(self.path.split("?")[0], json.loads(raw or b"{}")))

            def do_GET(self):
                self.answer(404, {"error": {"message": "not mocked"}})

            do_HEAD = do_GET

            def answer(self, status, reply):
                streamed = isinstance(reply, str)
                data = (reply if streamed else json.dumps(reply)).encode()
                self.send_response(status)
                self.send_header(
                    "content-type", "text/event-stream" if streamed else "application/json"
                )
                self.send_header("content-length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self._port}"

    def respond(self, path, body):
        if path.endswith(("/count_tokens", ":countTokens")):
            return 200, {"input_tokens": 100, "totalTokens": 100}
        render = next((f for suffix, f in ROUTES.items() if path.endswith(suffix)), None)
        if render is None:
            return 404, {"error": {"message": "not mocked"}}
        side = self._is_side(body)
        text = json.dumps(conversation(body), ensure_ascii=False)
        with self._lock:
            self.requests.append({"path": path, "side": side, "body": body})
            step = next(
                (
                    s
                    for s in self.steps
                    if s.get("side", False) == side and s.get("when", "") in text
                ),
                None,
            )
            if step:
                self.steps.remove(step)
        step = step or {"blocks": [{"text": "ok"}]}
        if "error" in step:
            return 400, {"type": "error", "error": step["error"]}
        # Message ids must differ between runs: Claude Code merges records that share one.
        return 200, render(
            body, step["blocks"], step.get("input_tokens", 100), lambda p: _id(p, self._port)
        )

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self._server.shutdown()
        self._server.server_close()
