"""Small made-up conversations in the formats whose programs cannot be run in tests."""

import base64
import hashlib
import json
import sqlite3
import zipfile
from contextlib import closing

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
PROMPT, ANSWER = "What is in the cart?", "The cart holds two apples."
MILLISECONDS = 1_780_000_000_000


def chatgpt_message(role, content, name=None, recipient="all", **metadata):
    if isinstance(content, str):
        content = {"content_type": "text", "parts": [content]}
    author = {"role": role, "name": name}
    return {"author": author, "content": content, "recipient": recipient, "metadata": metadata}


def chatgpt(id="aaaa1111", title="Cart", messages=None):
    """One branch, with an abandoned reply beside its last."""
    image = {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_00a1"}
    script = {"content_type": "code", "text": '{"cmd":["bash","-lc","cat cart.txt"]}'}
    link = {"matched_text": "\ue200cite\ue202turn0\ue201", "alt": "([Shop](https://shop.example))"}
    messages = messages or [
        chatgpt_message("system", "", is_visually_hidden_from_conversation=True),
        chatgpt_message(
            "user", {"content_type": "user_editable_context", "user_profile": "A cook"}
        ),
        chatgpt_message("user", {"content_type": "multimodal_text", "parts": [image, PROMPT]}),
        chatgpt_message(
            "assistant", {"content_type": "thoughts", "thoughts": [{"content": "Hm."}]}
        ),
        chatgpt_message("assistant", script, recipient="container.exec"),
        chatgpt_message(
            "tool", {"content_type": "execution_output", "text": "2 apples"}, "container.exec"
        ),
        chatgpt_message("assistant", f"See {link['matched_text']}", content_references=[link]),
        chatgpt_message("assistant", ANSWER, model_slug="gpt-5"),
    ]
    mapping, parent = {"root": {"id": "root", "message": None, "parent": None}}, "root"
    for number, message in enumerate(messages):
        key, dated = f"n{number}", message | {"create_time": MILLISECONDS / 1000 + number}
        mapping[key], parent = {"id": key, "message": dated, "parent": parent}, key
    mapping["other"] = mapping[parent] | {"message": chatgpt_message("assistant", "Abandoned.")}
    head = {"title": title, "update_time": MILLISECONDS / 1000, "conversation_id": id}
    return head | {"mapping": mapping, "current_node": parent}


def claude_ai(id="bbbb2222", name="Cart"):
    def message(uuid, parent, sender, *blocks, **more):
        content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
        stored = {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "text": ""}
        return stored | {"content": content, "created_at": "2026-05-01T10:00:00.123456Z", **more}

    attached = [{"file_name": "list.txt", "extracted_content": "apples, pears"}]
    files = [{"file_name": "list.txt"}, {"file_name": "cart.png"}]
    turn = [
        {"type": "thinking", "thinking": "Hm.", "summaries": []},
        {"type": "tool_use", "id": None, "name": "bash_tool", "input": {"command": "cat cart.txt"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "2 apples"}]},
        {"type": "token_budget"},
        ANSWER,
    ]
    root = "00000000-0000-4000-8000-000000000000"
    messages = [
        message("m1", root, "human", PROMPT, attachments=attached, files=files),
        message("m2", "m1", "assistant", "Abandoned."),
        message("m3", "m1", "assistant", *turn),
    ]
    return {
        "uuid": id,
        "name": name,
        "updated_at": "2026-05-01T10:01:00Z",
        "chat_messages": messages,
    }


def export(path, members):
    """A ZIP of files, given as bytes or as JSON."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return path


def vscode(id="cccc3333"):
    arguments = json.dumps(
        {"command": "cat cart.txt", "explanation": "Look", "isBackground": False}
    )
    rounds = [
        {
            "response": "",
            "toolCalls": [{"id": "c/1", "name": "run_in_terminal", "arguments": arguments}],
        },
        {"response": ANSWER, "toolCalls": [], "thinking": {"text": ["Hm."]}},
    ]
    tree = {"node": {"children": [{"text": "2", "lineBreakBefore": True}, {"text": " apples"}]}}
    request = {
        "requestId": "r1",
        "timestamp": MILLISECONDS,
        "message": {"text": PROMPT, "parts": []},
        "response": [{"value": ANSWER}],
        "result": {
            "metadata": {
                "toolCallRounds": rounds,
                "toolCallResults": {"c/1": {"content": [{"value": tree}]}},
            }
        },
    }
    return {
        "version": 3,
        "responderUsername": "GitHub Copilot",
        "sessionId": id,
        "requests": [request],
    }


def vscode_log(id="cccc3333"):
    """The changes that lead to the same chat, by way of a request that is taken back."""
    (request,) = (session := vscode(id))["requests"]
    return [
        {"kind": 0, "v": session | {"requests": []}},
        {"kind": 2, "k": ["requests"], "v": [{"message": {"text": "Abandoned."}}]},
        {"kind": 2, "k": ["requests"], "v": [request | {"response": [], "result": {}}], "i": 0},
        {"kind": 2, "k": ["requests", 0, "response"], "v": request["response"]},
        {"kind": 1, "k": ["requests", 0, "result"], "v": request["result"]},
        {"kind": 1, "k": ["customTitle"], "v": "Gone"},
        {"kind": 3, "k": ["customTitle"]},
    ]


def cursor_editor(id="dddd4444", cwd=None):
    """The state of a conversation, and then its bubbles."""
    tool = {
        "name": "run_terminal_command_v2",
        "toolCallId": "call_1\nfc_1",
        "status": "completed",
        "rawArgs": "",
        "params": '{"command":"cat cart.txt","cwd":"","options":{"timeout":30}}',
        "result": '{"output":"2 apples","rejected":false}',
    }
    bubbles = [
        {"type": 1, "text": PROMPT},
        {"type": 2, "text": "", "thinking": {"text": "Hm.", "signature": "c2ln"}},
        {"type": 2, "text": "", "toolFormerData": tool},
        {"type": 2, "text": ANSWER},
    ]
    headers = [{"bubbleId": f"b{number}"} for number in range(len(bubbles))]
    state = {"composerId": id, "createdAt": MILLISECONDS, "fullConversationHeadersOnly": headers}
    if cwd:
        state["workspaceIdentifier"] = {"uri": {"fsPath": str(cwd)}}
    return [state, *(header | bubble for header, bubble in zip(headers, bubbles, strict=True))]


def key_values(path, table, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"CREATE TABLE {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        values = [(key, None if row is None else json.dumps(row)) for key, row in rows.items()]
        db.executemany(f"INSERT INTO {table} VALUES (?, ?)", values)
    return path


def cursor_database(path, *conversations):
    rows = {"composerData:draft": {"composerId": "draft"}, "composerData:deleted": None}
    for state, *bubbles in conversations:
        id = state["composerId"]
        rows[f"composerData:{id}"] = state
        rows[f"bubbleId:{id}:taken-back"] = {"type": 1, "text": "Abandoned."}
        rows |= {f"bubbleId:{id}:{each['bubbleId']}": each for each in reversed(bubbles)}
    return key_values(path, "cursorDiskKV", rows)


def cursor_command_line(id="eeee5555", cwd="/tmp/demo/shop"):
    call = {"toolCallId": "c1", "toolName": "Shell"}
    reply = [
        {"type": "reasoning", "text": "Hm."},
        call | {"type": "tool-call", "args": {"command": "cat cart.txt"}},
    ]
    return [
        {"agentId": id, "latestRootBlobId": "", "name": "New Agent", "createdAt": MILLISECONDS},
        {"role": "system", "content": "You are an agent."},
        {"role": "user", "content": f"<user_info>\nWorkspace Path: {cwd}\n</user_info>"},
        {
            "role": "user",
            "content": [{"type": "text", "text": f"<user_query>\n{PROMPT}\n</user_query>"}],
        },
        {"role": "assistant", "content": reply},
        {"role": "tool", "content": [call | {"type": "tool-result", "result": "2 apples"}]},
        {"role": "assistant", "content": [{"type": "text", "text": ANSWER}]},
    ]


def field(number, value):
    """A field of a protocol buffer, of fewer than 128 bytes."""
    return bytes([number << 3 | 2, len(value)]) + value


def digest(blob):
    return hashlib.sha256(blob).digest()


def cursor_chat(path, meta, root, blobs):
    path.parent.mkdir(parents=True, exist_ok=True)
    meta = meta | {"latestRootBlobId": digest(root).hex()}
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB)")
        db.execute("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)")
        db.execute("INSERT INTO meta VALUES ('0', ?)", [json.dumps(meta).encode().hex()])
        rows = [(digest(blob).hex(), blob) for blob in (root, *blobs)]
        db.executemany("INSERT INTO blobs VALUES (?, ?)", rows)
    return path


def aider_run(time, prompt, reply, *, restored=False):
    opening = f"\n# aider chat started at 2026-05-01 {time}\n\n> Aider v0.86.2  \n"
    opening += "> Restored previous conversation history.  \n" * restored
    asked = "".join(f"#### {line}  \n" for line in prompt.splitlines())
    return f"{opening}\n{asked}\n{reply}\n\n> Tokens: 2k sent.  \n" if prompt else opening
