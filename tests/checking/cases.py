"""Small faulty transcripts, each of a kind that users have reported."""

import json
from pathlib import Path

from tests.support.images import noisy_png, png

INPUTS = Path(__file__).parent / "inputs"
SESSION_ID = "0198c0de-1111-4000-8000-000000000001"
LONG_KEY = "k" * 300


def records_of(name):
    return [json.loads(line) for line in (INPUTS / name).read_text("utf-8").splitlines()]


def encoded(records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def codex(*items, provider="openai"):
    """A thread of a prompt, these items and a reply."""
    meta, prompt, *_, reply = records_of("codex-item-id.jsonl")
    meta["payload"]["model_provider"] = provider
    return [meta, prompt, *[prompt | {"payload": item} for item in items], reply]


def claude(*turns):
    """A session of a prompt, these (role, blocks) and a reply."""
    prompt, template, *_, reply = records_of("server-tool-id.jsonl")
    records = [prompt]
    for number, (role, blocks) in enumerate(
        [*turns, ("assistant", reply["message"]["content"])], 1
    ):
        record = template if role == "assistant" else prompt
        message = record["message"] | {"content": blocks}
        if role == "assistant":
            message["id"] = f"msg_{number:024}"
        uuid = f"0198c0de-0000-4000-8000-{number:012}"
        records.append(
            record | {"message": message, "uuid": uuid, "parentUuid": records[-1]["uuid"]}
        )
    return records


def claude_image(data, media_type="image/png"):
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def codex_image(address):
    content = [
        {"type": "input_text", "text": "See."},
        {"type": "input_image", "image_url": address},
    ]
    return {"type": "message", "role": "user", "content": content}


def big_image():
    """Codex's thread with a PNG of 6.8 MB, and that image."""
    image = noisy_png(1505)
    return (INPUTS / "big-image.jsonl").read_bytes().replace(b"@IMAGE@", image.encode()), image


SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"q": "x"}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
REMINDER = ("user", [{"type": "text", "text": "Mind the tests."}])
CALL = {"type": "function_call", "call_id": "call_1", "name": "look", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "call_1", "output": "ok"}
WEB_SEARCH = {"type": "web_search_call", "status": "completed", "action": {"type": "search"}}
TOOL_SEARCH = {"call_id": "call_1", "execution": "client", "status": "completed"}
SVG = "PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciLz4="

CASES = {
    # By name: the agent, the records, each fault's line and rule, and what must not be sent.
    "server-tool-id": (
        "claude-code",
        records_of("server-tool-id.jsonl"),
        [(2, "bad-call-id")],
        "call_9f2c",
    ),
    "server-tool-parted": (
        "claude-code",
        claude(("assistant", [SEARCH]), REMINDER, ("assistant", [FOUND])),
        [(2, "misplaced-result")],
        "srvtoolu_1",
    ),
    "server-tool-unanswered": (
        "claude-code",
        claude(("assistant", [SEARCH]), REMINDER),
        [(2, "unanswered-call")],
        "srvtoolu_1",
    ),
    "server-tool-orphan": (
        "claude-code",
        claude(("assistant", [FOUND])),
        [(2, "orphan-result")],
        "srvtoolu_1",
    ),
    "pdf-that-is-html": (
        "claude-code",
        records_of("pdf-that-is-html.jsonl"),
        [(4, "bad-media")],
        "PCFET0NUWVBFIGh0bWw",
    ),
    "many-images": (
        "claude-code",
        records_of("many-images.jsonl"),
        [(1, "bad-media")],
        "iVBORw0KGgoAAAANSUhEUgAAAAgAAAlg",
    ),
    "many-images-come-later": (
        "claude-code",
        claude(("user", [claude_image(png(2001, 4))]), ("user", [claude_image(png(9, 9))] * 20)),
        [(2, "bad-media")],
        png(2001, 4),
    ),
    "long-side": (
        "claude-code",
        claude(("user", [claude_image(png(4, 8001))])),
        [(2, "bad-media")],
        png(4, 8001),
    ),
    "item-id-prefix": (
        "codex",
        records_of("codex-item-id.jsonl"),
        [(3, "bad-item-id")],
        "fc_0a1b2c",
    ),
    "item-id-length": (
        "codex",
        codex(CALL | {"id": f"fc_{'a' * 62}"}, OUTPUT),
        [(3, "bad-item-id")],
        "a" * 62,
    ),
    "item-id-of-a-search": (
        "codex",
        codex(WEB_SEARCH | {"id": f"ws_{'b' * 80}"}),
        [(3, "bad-item-id")],
        "b" * 62,
    ),
    "reasoning-content": (
        "codex",
        records_of("codex-reasoning-content.jsonl"),
        [(3, "refused-field")],
        "reasoning_text",
    ),
    "search-action": (
        "codex",
        codex(WEB_SEARCH | {"action": {"type": "other"}}),
        [(3, "refused-field")],
        '"other"',
    ),
    "long-argument-name": (
        "codex",
        codex(
            TOOL_SEARCH | {"type": "tool_search_call", "arguments": {"query": "x", LONG_KEY: 1}},
            TOOL_SEARCH | {"type": "tool_search_output", "tools": []},
        ),
        [(3, "refused-field")],
        LONG_KEY,
    ),
    "image-address": (
        "codex",
        codex(codex_image("/tmp/shot.png")),
        [(3, "bad-media")],
        "input_image",
    ),
    "svg": (
        "codex",
        codex(codex_image(f"data:image/svg+xml;base64,{SVG}")),
        [(3, "bad-media")],
        SVG,
    ),
}
