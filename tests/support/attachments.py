"""Claude Code's attachments, each holding the word MARK where its news would be."""

import json
import re

_REPLY = {"role": "assistant", "content": [{"type": "text", "text": "Done."}]}
_HOOK = {"hookName": "guard", "toolUseID": "t", "hookEvent": "UserPromptSubmit"}
_SPAN = {"start": {"line": 1, "character": 2}, "end": {"line": 1, "character": 3}}
_PROBLEM = {"message": "MARK", "severity": "Error", "range": _SPAN}
_NOTEBOOK = {"filePath": "/n.ipynb", "cells": [{"cellType": "code", "source": "MARK"}]}

SENT = {
    "hook_additional_context": {"content": ["first", "MARK"], **_HOOK},
    "hook_success": {"content": "MARK", **_HOOK},
    "hook_stopped_continuation": {"message": "MARK", **_HOOK},
    "hook_blocking_error": {"blockingError": {"blockingError": "MARK", "command": "c"}, **_HOOK},
    "async_hook_response": {
        "response": {"hookSpecificOutput": {"additionalContext": "MARK"}},
        **_HOOK,
    },
    "edited_text_file": {"filename": "/a", "snippet": "MARK"},
    "directory": {"path": "/d", "content": "MARK"},
    "opened_file_in_ide": {"filename": "/MARK"},
    "selected_lines_in_diff": {"content": "MARK", "lineCount": 1, "filePath": "/a"},
    "compact_file_reference": {"filename": "/MARK"},
    "pdf_reference": {"filename": "/MARK.pdf", "pageCount": 30, "fileSize": 1000},
    "file": {"filename": "/n.ipynb", "content": {"type": "notebook", "file": _NOTEBOOK}},
    "mcp_resource": {"uri": "a:b", "content": {"contents": [{"text": "first"}, {"text": "MARK"}]}},
    "diagnostics": {"files": [{"uri": "file:///a", "diagnostics": [_PROBLEM]}]},
    "task_status": {"description": "d", "status": "completed", "deltaSummary": "MARK"},
    "invoked_skills": {"skills": [{"name": "n", "path": "/p", "content": "MARK"}]},
    "agent_mention": {"agentType": "MARK"},
    "read_truncation_notice": {"banner": "MARK", "toolUseID": "t"},
}
UNSENT = {
    "hook_success": {**_HOOK, "content": "MARK", "hookEvent": "Stop"},
    "hook_system_message": {"content": "MARK", **_HOOK},
    "hook_non_blocking_error": {"stderr": "MARK", "exitCode": 1, **_HOOK},
    "structured_output": {"data": {"a": "MARK"}},
}


def conversation_with(attachments):
    """One turn for each attachment, whose MARK becomes `mark-<type>.`"""
    records = []
    for kind, members in attachments.items():
        marked = json.loads(json.dumps(members).replace("MARK", f"mark-{kind}."))
        records += [
            {"type": "user", "message": {"role": "user", "content": "Go on."}},
            {"type": "attachment", "attachment": {"type": kind, **marked}},
            {
                "type": "assistant",
                "message": {"role": "assistant", "id": kind, "content": [_REPLY]},
            },
        ]
    return [
        record | {"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None}
        for n, record in enumerate(records)
    ]


def marks_in(text):
    return set(re.findall(r"mark-(\w+)\.", text))
