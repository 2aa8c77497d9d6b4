"""One agent history, spelled by hand for each API, so that no contender shaped the input."""

import base64
import json
import random
from io import BytesIO

from PIL import Image

MODELS = {
    "anthropic": "claude-sonnet-4-5",
    "openai-chat": "gpt-4.1",
    "openai-responses": "gpt-4.1",
    "gemini": "gemini-2.5-pro",
}
SYSTEM = "You are a careful coding agent. Read before you edit. " * 6


def _tools(count):
    schema = {
        "type": "object",
        "properties": {
            "path": {"type": "string", "description": "The file, from the project's root."},
            "limit": {"type": "integer", "description": "How many lines to read at most."},
        },
        "required": ["path"],
    }
    return [
        (f"read_{n}", f"Reads a file of kind {n} and gives its lines.", schema)
        for n in range(count)
    ]


def turns(count):
    """Each turn is four messages: a question, a call, a result of 1 KB, and an answer."""
    for n in range(count):
        yield {
            "question": f"Question {n}: what does the module do, and who calls it? " * 2,
            "remark": f"Remark {n}: I will read the file first.",
            "id": f"call_{n:024}",
            "arguments": {"path": f"src/module_{n}.py", "limit": 200},
            "result": f"Result {n}\n"
            + "def total(items): return sum(item.price for item in items)\n" * 17,
            "answer": f"Answer {n}: it adds up the prices, and the checkout calls it. " * 3,
        }


def _with_image(turn):
    """A PNG of 300 KB: noise, which does not compress."""
    pixels = random.Random(turn["id"]).randbytes(400 * 250 * 3)
    Image.frombytes("RGB", (400, 250), pixels).save(png := BytesIO(), "PNG")
    return turn | {"image": base64.b64encode(png.getvalue()).decode()}


def _in_chinese(turn):
    said = ("question", "remark", "result", "answer")
    return turn | {key: turn[key][:12] + "把价格加起来。" * (len(turn[key]) // 20) for key in said}


SHAPES = {
    "200 messages in Chinese": (200, 10, _in_chinese),
    "4 messages, 128 tools": (4, 128, dict),
}
"""Beside the usual: how many messages and tools, and what becomes of each turn."""

BULKY_SHAPES = {
    "20 messages, 5 images": (20, 10, _with_image),
    "4 messages, a 5 MB result": (4, 1, lambda turn: turn | {"result": turn["result"] * 5000}),
}
"""Requests on which any converter spends most of its time decoding and encoding JSON."""

_DATA_URL = "data:image/png;base64,"


def _question(turn, text_type, spell_image):
    if "image" not in turn:
        return turn["question"]
    return [{"type": text_type, "text": turn["question"]}, spell_image(turn["image"])]


def _anthropic(history, tools):
    def image(data):
        source = {"type": "base64", "media_type": "image/png", "data": data}
        return {"type": "image", "source": source}

    messages = []
    for t in history:
        call = {"type": "tool_use", "id": t["id"], "name": "read_0", "input": t["arguments"]}
        result = {"type": "tool_result", "tool_use_id": t["id"], "content": t["result"]}
        messages += [
            {"role": "user", "content": _question(t, "text", image)},
            {"role": "assistant", "content": [{"type": "text", "text": t["remark"]}, call]},
            {"role": "user", "content": [result]},
            {"role": "assistant", "content": [{"type": "text", "text": t["answer"]}]},
        ]
    return {
        "model": MODELS["anthropic"],
        "max_tokens": 1024,
        "system": SYSTEM,
        "messages": messages,
        "tools": [{"name": n, "description": d, "input_schema": s} for n, d, s in tools],
    }


def _chat(history, tools):
    def image(data):
        return {"type": "image_url", "image_url": {"url": _DATA_URL + data}}

    messages = [{"role": "system", "content": SYSTEM}]
    for t in history:
        function = {"name": "read_0", "arguments": json.dumps(t["arguments"])}
        call = {"id": t["id"], "type": "function", "function": function}
        messages += [
            {"role": "user", "content": _question(t, "text", image)},
            {"role": "assistant", "content": t["remark"], "tool_calls": [call]},
            {"role": "tool", "tool_call_id": t["id"], "content": t["result"]},
            {"role": "assistant", "content": t["answer"]},
        ]
    functions = [{"name": n, "description": d, "parameters": s} for n, d, s in tools]
    return {
        "model": MODELS["openai-chat"],
        "max_completion_tokens": 1024,
        "messages": messages,
        "tools": [{"type": "function", "function": function} for function in functions],
    }


def _responses(history, tools):
    def said(text):
        content = [{"type": "output_text", "text": text}]
        return {"type": "message", "role": "assistant", "content": content}

    def image(data):
        return {"type": "input_image", "image_url": _DATA_URL + data}

    items = []
    for t in history:
        arguments = json.dumps(t["arguments"])
        items += [
            {"role": "user", "content": _question(t, "input_text", image)},
            said(t["remark"]),
            {"type": "function_call", "call_id": t["id"], "name": "read_0", "arguments": arguments},
            {"type": "function_call_output", "call_id": t["id"], "output": t["result"]},
            said(t["answer"]),
        ]
    return {
        "model": MODELS["openai-responses"],
        "max_output_tokens": 1024,
        "instructions": SYSTEM,
        "input": items,
        "tools": [
            {"type": "function", "name": n, "description": d, "parameters": s, "strict": False}
            for n, d, s in tools
        ],
    }


def _gemini(history, tools):
    contents = []
    for t in history:
        call = {"id": t["id"], "name": "read_0", "args": t["arguments"]}
        result = {"id": t["id"], "name": "read_0", "response": {"output": t["result"]}}
        image = {"inlineData": {"mimeType": "image/png", "data": t.get("image")}}
        contents += [
            {"role": "user", "parts": [{"text": t["question"]}] + [image] * ("image" in t)},
            {"role": "model", "parts": [{"text": t["remark"]}, {"functionCall": call}]},
            {"role": "user", "parts": [{"functionResponse": result}]},
            {"role": "model", "parts": [{"text": t["answer"]}]},
        ]
    functions = [{"name": n, "description": d, "parametersJsonSchema": s} for n, d, s in tools]
    return {
        "systemInstruction": {"parts": [{"text": SYSTEM}]},
        "contents": contents,
        "tools": [{"functionDeclarations": functions}],
        "generationConfig": {"maxOutputTokens": 1024},
    }


_SPELLERS = dict(zip(MODELS, (_anthropic, _chat, _responses, _gemini), strict=True))


def request(api, messages, tools=None, change=dict):
    """The bytes of a request. Unless told, it has 1 tool if it is small or else 10."""
    declared = _tools(tools or (1 if messages <= 4 else 10))
    body = _SPELLERS[api](map(change, turns(messages // 4)), declared)
    return json.dumps(body, ensure_ascii=False).encode()


def check(output, messages, tools=None, change=dict):
    """Fails unless the output holds the turns' texts, arguments and images, and the tools."""
    text = output.decode()
    assert f"read_{(tools or 1) - 1}" in text
    assert change(next(turns(1))).get("image", "") in text
    for n in {0, messages // 8, messages // 4 - 1}:
        for piece in (f"Question {n}:", f"module_{n}.py", f"Result {n}", f"Answer {n}:"):
            assert piece in text, piece
