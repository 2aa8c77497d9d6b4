"""Conversations to render and to mask: small ones, ones with made-up secrets, ones of markup."""

import json
import random
import string

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    "AAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def noise(length, seed=0, alphabet=string.ascii_letters + string.digits):
    """Keys are made up as the tests run, so that none stands in the source."""
    return "".join(random.Random(f"{length}/{seed}").choices(alphabet, k=length))


TOKEN = f"ghp_{noise(36)}"


def markup(host="localhost:9"):
    """Text that would run, load from `host`, or break out of its place, if it were trusted."""
    return [
        "<script>window.ran = 1</script>",
        '<img src=x onerror="window.ran = 1">',
        f'<img src="http://{host}/tag.png"> <iframe src="http://{host}/frame"></iframe>',
        f'<link rel="stylesheet" href="http://{host}/a.css"><style>body {{display:none}}</style>',
        f'<meta http-equiv="refresh" content="0; url=http://{host}/away">',
        f"![picture](http://{host}/markdown.png) ![again][far]\n\n[far]: http://{host}/far.png",
        "[click](javascript:window.ran=1) [here](&#106;avascript:window.ran=1) <javascript:ran=1>",
        f'[quote](http://{host}/"onmouseover="window.ran=1) [file](a"onclick="window.ran=1)',
        "</code></pre></summary></details></div></title></section></main><h1>out</h1>",
        '"><svg onload="window.ran = 1">',
        "```html\n<script>window.ran = 1</script>",
        '```"><script>window.ran=1</script>\nx\n```',
        "<div>\n`<b>` ![x](y)\n</div>\n<!-- open",
        "\x1b]0;title\x07\x1b[2J\x9b2J\rover &#27;[2J \u202eright \0",
    ]


def text(words):
    return {"type": "text", "text": words}


def call(id, name, **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def result(id, content, **flags):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **flags}


def claude_lines(messages, *, title=None, cwd="/shop", **reply):
    """A Claude Code file of `(role, content)` pairs. `reply` adds to the assistant's messages."""
    records = [{"type": "custom-title", "customTitle": title, "sessionId": "1"}] if title else []
    for number, (role, content) in enumerate(messages):
        more = {"id": f"msg_{number}", **reply} if role == "assistant" else {}
        record = {
            "type": role,
            "uuid": f"u{number}",
            "parentUuid": f"u{number - 1}" if number else None,
            "cwd": cwd,
            "timestamp": "2026-03-02T09:14:00.000Z",
            "message": {"role": role, "content": content, **more},
        }
        records.append(record)
    return "".join(json.dumps(record) + "\n" for record in records)


def everywhere(words):
    """A Claude Code file with `words` in every place that a reader is shown."""
    images = [
        {"type": "image", "source": {"type": "url", "url": words}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": words}},
        {"type": "image", "source": {"type": "base64", "media_type": words, "data": PIXEL}},
    ]
    calls = [
        call("a", words, **{words: words, "nested": [{words: words}] * 9}),
        call("b", "Edit", file_path=f"a.{words}", old_string=words, new_string=f"{words}!"),
        call("c", "Bash", command=words),
        call("d", "Read", file_path="page.html"),
    ]
    messages = [
        ("user", [text(words), *images, {"type": words, "body": words}]),
        ("assistant", [{"type": "thinking", "thinking": words}, text(words), *calls]),
        ("user", [result(each["id"], words) for each in calls]),
        ("user", f"<command-name>{words}"),
        *[("user", words), ("assistant", words)] * 2,
        ("user", "The last word."),
    ]
    return claude_lines(messages, title=words, cwd=words, model=words)
