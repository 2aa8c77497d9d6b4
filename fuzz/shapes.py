"""Inputs of any size, each of a shape that could make some pass quadratic.

A history is a list of turns: a side, and its blocks. A block is a text, or the number of a call.
"""

import json
from base64 import b64encode
from hashlib import md5

from tests.support.recordings import TOOLS
from tests.support.transcripts import dumped

_TIME = "2027-01-01T00:00:00.000Z"
_ID = "195f33c3-9e67-4ad9-acd3-794ef99d24b6"
USER, MODEL, RESULTS = "user", "assistant", "results"


def _anthropic_message(side, blocks):
    def block(each):
        if isinstance(each, str):
            return {"type": "text", "text": each}
        if side == MODEL:
            return {"type": "tool_use", "id": f"c{each}", "name": "look", "input": {}}
        return {"type": "tool_result", "tool_use_id": f"c{each}", "content": "seen"}

    return {"role": MODEL if side == MODEL else USER, "content": list(map(block, blocks))}


def _gemini_parts(side, blocks):
    kind, rest = ("functionCall", "args") if side == MODEL else ("functionResponse", "response")
    return [
        {"text": b} if isinstance(b, str) else {kind: {"id": f"c{b}", "name": "look", rest: {}}}
        for b in blocks
    ]


def _responses_items(turns):
    for side, blocks in turns:
        for each in blocks:
            call = {"call_id": f"c{each}"}
            if isinstance(each, str):
                part = {"type": "output_text" if side == MODEL else "input_text", "text": each}
                yield {"type": "message", "role": side, "content": [part]}
            elif side == MODEL:
                yield call | {"type": "function_call", "name": "look", "arguments": "{}"}
            else:
                yield call | {"type": "function_call_output", "output": "seen"}


def _chat_messages(turns):
    function = {"type": "function", "function": {"name": "look", "arguments": "{}"}}
    for side, blocks in turns:
        ids = [f"c{each}" for each in blocks if isinstance(each, int)]
        if side == RESULTS:
            yield from ({"role": "tool", "tool_call_id": id, "content": "seen"} for id in ids)
        elif ids:
            yield {"role": side, "tool_calls": [function | {"id": id} for id in ids]}
        else:
            yield _anthropic_message(side, blocks)


def _claude_code(turns):
    for at, (side, blocks) in enumerate(turns):
        message = _anthropic_message(side, blocks)
        chain = {"uuid": f"e{at}", "parentUuid": f"e{at - 1}" if at else None, "sessionId": _ID}
        yield chain | {"type": message["role"], "message": message, "timestamp": _TIME}


def _codex(turns):
    yield {"timestamp": _TIME, "type": "session_meta", "payload": {"id": _ID, "cwd": "/"}}
    for item in _responses_items(turns):
        yield {"timestamp": _TIME, "type": "response_item", "payload": item}


def _gemini_cli(turns):
    yield {"sessionId": _ID, "projectHash": "0", "startTime": _TIME}
    for at, (side, blocks) in enumerate(turns):
        record = {"id": f"e{at}", "timestamp": _TIME, "type": "gemini" if side == MODEL else USER}
        if side == MODEL and isinstance(blocks[0], int):
            calls = [{"id": f"c{each}", "name": "look", "args": {}} for each in blocks]
            yield record | {"content": "", "toolCalls": calls}
        else:
            yield record | {"content": _gemini_parts(side, blocks)}


def _pi(turns):
    def block(each):
        if isinstance(each, str):
            return {"type": "text", "text": each}
        return {"type": "toolCall", "id": f"c{each}", "name": "look", "arguments": {}}

    messages = []
    for side, blocks in turns:
        if side == RESULTS:
            result = {"role": "toolResult", "toolName": "look", "content": [block("seen")]}
            messages += [result | {"toolCallId": f"c{each}"} for each in blocks]
        else:
            messages.append({"role": side, "content": list(map(block, blocks))})
    yield {"type": "session", "version": 3, "id": _ID, "timestamp": _TIME, "cwd": "/"}
    for at, message in enumerate(messages):
        chain = {"id": f"e{at}", "parentId": f"e{at - 1}" if at else None}
        yield chain | {"type": "message", "timestamp": _TIME, "message": message}


def _opencode(turns):
    """A call holds its own result."""
    answered = {each for side, blocks in turns if side == RESULTS for each in blocks}

    def part(each):
        if isinstance(each, str):
            return {"type": "text", "text": each}
        state = {"status": "completed", "output": "seen"} if each in answered else {}
        state = {"status": "running", "input": {}} | state
        return {"type": "tool", "callID": f"c{each}", "tool": "look", "state": state}

    messages = [
        {"info": {"role": side, "id": f"e{at}"}, "parts": list(map(part, blocks))}
        for at, (side, blocks) in enumerate(turns)
        if side != RESULTS
    ]
    return [{"info": {"id": "ses_1"}, "messages": messages}]


def _gemini(turns):
    roles = {MODEL: "model"}
    said = [{"role": roles.get(t[0], USER), "parts": _gemini_parts(*t)} for t in turns]
    return [{"contents": said}]


SPELLINGS = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini-cli": _gemini_cli,
    "opencode": _opencode,
    "pi": _pi,
    "anthropic": lambda turns: [
        {"max_tokens": 1, "messages": [_anthropic_message(*turn) for turn in turns]}
    ],
    "openai-chat": lambda turns: [{"messages": list(_chat_messages(turns))}],
    "openai-responses": lambda turns: [{"input": list(_responses_items(turns))}],
    "gemini": _gemini,
}


def _rounds(ids):
    return [turn for id in ids for turn in ((MODEL, [id]), (RESULTS, [id]))]


_HISTORIES = {
    "unanswered": lambda n: [(MODEL, [id]) for id in range(n)],
    "interrupted": lambda n: [t for id in range(n // 2) for t in ((MODEL, [id]), (USER, ["No"]))],
    "parallel": lambda n: [(MODEL, range(n)), (RESULTS, range(n)[::-1])],
    "parallel-orphans": lambda n: [(MODEL, range(n)), (RESULTS, range(n, 2 * n))],
    "parallel-one-id": lambda n: [(MODEL, [0] * n), (RESULTS, [0] * n)],
    "one-id": lambda n: _rounds([0] * (n // 2)),
    "orphans": lambda n: [(RESULTS, [id]) for id in range(n)],
    "prompts": lambda n: [(USER, ["Go on"])] * n,
    "blocks": lambda n: [(MODEL, ["Well"] * n), (USER, [""] * n)],
}


def _records(format, turns):
    return list(SPELLINGS[format]([(USER, ["Hi"]), *turns]))


def _plain_conversation(tool, n):
    return _records(tool, [(MODEL, ["Yes"]), (USER, ["Go on"])] * (n // 2))


def _event(kind, **payload):
    return {"timestamp": _TIME, "type": kind, "payload": payload}


def _summary(at):
    said = [{"text": "Got it. Thanks for the additional context!"}]
    yield {"id": f"s{at}", "type": "user", "content": "So far"}
    yield {"id": f"a{at}", "type": "gemini", "content": said}
    yield {"$patch": {"removeIds": [f"s{at - 1}", f"a{at - 1}"]}}


_BOUNDARY = {"type": "system", "subtype": "compact_boundary", "parentUuid": None}
_EDITS = {
    ("claude-code", "lost-parents"): lambda at, r: [r | {"parentUuid": f"lost{at}"}],
    ("claude-code", "one-parent"): lambda at, r: [r | {"parentUuid": "e0"}],
    ("claude-code", "later-parents"): lambda at, r: [r | {"parentUuid": f"e{at + 1}"}],
    ("claude-code", "one-record-id"): lambda at, r: [r | {"uuid": "e0", "parentUuid": "e0"}],
    ("claude-code", "one-reply"): lambda at, r: [r | {"message": r["message"] | {"id": "m"}}],
    ("claude-code", "compactions"): lambda at, r: [
        r | _BOUNDARY | {"logicalParentUuid": f"e{at - 1}"} if at % 3 == 1 else r
    ],
    ("codex", "rollbacks"): lambda at, r: [
        r,
        _event("event_msg", type="thread_rolled_back", num_turns=1),
    ][: 1 + (at % 4 == 3)],
    ("codex", "compactions"): lambda at, r: [r, _event("compacted", message="So far")],
    ("gemini-cli", "rewinds"): lambda at, r: [r, {"$rewindTo": r["id"]}][: 1 + (at % 4 == 3)],
    ("gemini-cli", "patches"): lambda at, r: [{"$patch": {"id": "e0", "content": "Hi"}}],
    ("gemini-cli", "one-record-id"): lambda at, r: [r | {"id": "e1"}],
    ("gemini-cli", "compactions"): lambda at, r: _summary(at) if at % 3 == 0 else [r],
    ("pi", "lost-parents"): lambda at, r: [r | {"parentId": f"lost{at}"}],
    ("pi", "one-record-id"): lambda at, r: [r | {"id": "e0", "parentId": "e0"}],
    ("pi", "compactions"): lambda at, r: [
        r | {"type": "compaction", "summary": "So far", "firstKeptEntryId": "e0"} if at % 2 else r
    ],
}
"""What stands for each record of a plain conversation, after its first two."""

_RUNS = (
    *" \n\ta1_*`[(<>|\\\"'#-!&é\x1b",
    *("a ", "> ", "- ", "[a](", "![", "<a ", "*a ", "`a``", "|a\n", "/* ", "\x1b[1", "\x1b[1m"),
    *("<image name=", '<file name="a">', '<file name="', "<command-name>", "<system-reminder>"),
    *("password=", "://a:", "-----BEGIN PRIVATE KEY-----", "\\n", "\\u00e9", "é\\"),
)
_OPENINGS = {
    "": _RUNS,
    '<skill name="a" location="b">\n': ("\n</skill>", "\n"),
    "const r = await tools.a(": (");", "); text(r) ", " "),
    **{
        f"```{language}\n": _RUNS[:22]
        for language in ("py", "js", "sh", "json", "yaml", "css", "html")
    },
}


def _edited(tool, edit, n):
    records = _plain_conversation(tool, n)
    return records[:2] + [new for at, old in enumerate(records[2:], 2) for new in edit(at, old)]


def _torn(tool, n):
    head, *lines = dumped(_plain_conversation(tool, n)).splitlines()
    return b"\n".join([head, *(line[:-9] for line in lines)]) + b"\n"


def _long_texts(format, opening, n):
    runs = [f"{opening}{run * (n * 2 // len(run))}x" for run in _OPENINGS[opening]]
    return dumped(_records(format, [(side, [run]) for run in runs for side in (MODEL, USER)]))


def _cited(n):
    cited = {"type": "text", "text": "Well" * 50, "citations": []}
    return dumped({"max_tokens": 1, "messages": [{"role": MODEL, "content": [cited] * n}]})


def _first_prompt(tool, n):
    tags = ("<command-name>", "<image name=", '<file name="a">')
    return dumped(list(SPELLINGS[tool]([(USER, ["".join(tag * n for tag in tags)])])))


def _edit(n):
    lines = {"old_string": "a\nb\n" * n, "new_string": "a\n" * 199}
    call = {"type": "tool_use", "id": "a", "name": "Edit", "input": lines}
    return dumped({"max_tokens": 1, "messages": [{"role": MODEL, "content": [call]}]})


def _secrets(n):
    keys = (b64encode(md5(b"%d" % at).digest()).decode()[:20] for at in range(n))
    return dumped(_records("anthropic", [(USER, ["".join(f"API_KEY={key};" for key in keys)])]))


def _periodic_secret(n):
    return dumped(_records("anthropic", [(USER, [f"password: {'place' * n}1"])]))


def shapes():
    """The name and format of each shape, and what makes its bytes at a size."""
    for format in SPELLINGS:
        for name, history in _HISTORIES.items():
            yield name, format, lambda n, f=format, h=history: dumped(_records(f, h(n)))
    for (tool, name), edit in _EDITS.items():
        yield name, tool, lambda n, tool=tool, edit=edit: dumped(_edited(tool, edit, n))
    for tool in TOOLS:
        if tool != "opencode":
            yield "torn-lines", tool, lambda n, tool=tool: _torn(tool, n)
            yield (
                "one-line",
                tool,
                lambda n, tool=tool: dumped(_plain_conversation(tool, 0)) + _joined(tool, n),
            )
        yield "long-texts", tool, lambda n, tool=tool: _long_texts(tool, "", n)
        yield "first-prompt", tool, lambda n, tool=tool: _first_prompt(tool, n)
    for name, make in (
        ("cited", _cited),
        ("long-edit", _edit),
        ("secrets", _secrets),
        ("periodic-secret", _periodic_secret),
    ):
        yield name, "anthropic", make
    for opening in list(_OPENINGS)[1:]:
        name = f"long-texts-after-{opening.strip('`<').split()[0]}"
        yield name, "pi", lambda n, opening=opening: _long_texts("pi", opening, n)


def _joined(tool, n):
    return "".join(map(json.dumps, _plain_conversation(tool, n))).encode() + b"\n"
