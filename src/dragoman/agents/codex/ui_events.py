"""The events from which Codex draws its screen. It never shows the items that the model is sent."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final

from dragoman.agents.actions import Shell, WriteFile
from dragoman.agents.codex.tools import TOOLSET
from dragoman.agents.ui_results import excerpt
from dragoman.ir.content import ToolResult, ToolUseContent
from dragoman.ir.json import JsonDict

_SHELL_COMMANDS: Final = {"bash": ("bash", "-lc"), "powershell": ("powershell.exe", "-Command")}
_NO_TIME: Final = {"secs": 0, "nanos": 0}


def prompt(item_id: str, text: str) -> JsonDict:
    return {
        "type": "UserMessage",
        "id": item_id,
        "content": [{"type": "text", "text": text, "text_elements": []}],
    }


def reply(item_id: str, text: str) -> JsonDict:
    return {"type": "AgentMessage", "id": item_id, "content": [{"type": "Text", "text": text}]}


def thinking(item_id: str, text: str) -> JsonDict:
    return {"type": "Reasoning", "id": item_id, "summary_text": [text], "raw_content": []}


@lru_cache
def folder_url(cwd: str) -> str:
    # urllib takes longer to import than a small conversion takes to run.
    path = cwd.replace("\\", "/").lstrip("/").encode(errors="replace")
    return "file:///" + re.sub(rb"[^\w/:.~-]", lambda byte: b"%%%02X" % byte[0][0], path).decode()


def run(call: ToolUseContent, result: ToolResult, cwd: str) -> JsonDict:
    """A finished call: a command, a new file, or else the call of an outside tool."""
    action, text = TOOLSET.action_of(call, cwd), excerpt(result)
    status = "failed" if result.is_error else "completed"
    if type(action) is Shell:
        return {
            "type": "CommandExecution",
            "id": call.id,
            "command": [*_SHELL_COMMANDS[action.shell], action.command],
            "cwd": folder_url(action.folder or cwd),
            "parsed_cmd": [{"type": "unknown", "cmd": action.command}],
            "source": "agent",
            "status": status,
            "aggregated_output": text,
            "exit_code": 1 if result.is_error else 0,
            "duration": _NO_TIME,
        }
    if type(action) is WriteFile:
        changes = {action.path: {"type": "add", "content": action.content}}
        return {
            "type": "FileChange",
            "id": call.id,
            "changes": changes,
            "status": status,
            "stdout": text,
            "stderr": "",
        }
    return {
        "type": "McpToolCall",
        "id": call.id,
        "server": "earlier",
        "tool": call.name,
        "arguments": call.arguments() or {},
        "status": status,
        "result": {"content": [{"type": "text", "text": text}], "isError": bool(result.is_error)},
        "duration": _NO_TIME,
    }


def in_legacy_mode(item: JsonDict) -> JsonDict | None:
    """The event for an item in a file without ordinals, whose screen shows only what was said."""
    if item["type"] == "Reasoning":
        return {"type": "agent_reasoning", "text": item["summary_text"][0]}
    kind = {"UserMessage": "user_message", "AgentMessage": "agent_message"}.get(item["type"])
    return None if kind is None else {"type": kind, "message": item["content"][0]["text"]}
