"""Cursor's tools: those of its command line, and then those of its editor, new and old."""

from __future__ import annotations

from typing import Final

from dragoman.agents.actions import EditFile, ReadFile, Shell, WriteFile
from dragoman.agents.toolset import Template, ToolRow, Toolset

_LINES: Final[dict[str, Template]] = {"offset": "first_line", "limit": "line_count"}
_CHANGE: Final[dict[str, Template]] = {
    "old_string": "old",
    "new_string": "new",
    "replace_all": "replace_all",
}
_READ_ADVICE: Final = ("charsLimit", "effectiveUri", "explanation")

TOOLSET: Final = Toolset(
    "Cursor",
    "AGENTS.md",
    rows=(
        ToolRow(
            "Shell",
            Shell,
            {"command": "command", "description": "description", "working_directory": "folder"},
            advice=("timeout", "block_until_ms", "required_permissions"),
            assumed={"is_background": False},
            shell=None,
        ),
        ToolRow("Read", ReadFile, {"path": "path", **_LINES}),
        ToolRow("Write", WriteFile, {"path": "path", "contents": "content"}),
        ToolRow("StrReplace", EditFile, {"path": "path", **_CHANGE}),
        ToolRow(
            "run_terminal_command_v2",
            Shell,
            {"command": "command", "commandDescription": "description", "cwd": "folder"},
            advice=("options", "parsingResult", "requestedSandboxPolicy"),
            assumed={"isBackground": False},
            shell=None,
        ),
        ToolRow("read_file_v2", ReadFile, {"targetFile": "path", **_LINES}, advice=_READ_ADVICE),
        ToolRow("read_file_v2", ReadFile, {"path": "path", **_LINES}, advice=_READ_ADVICE),
        ToolRow(
            "run_terminal_cmd",
            Shell,
            {"command": "command", "explanation": "description"},
            advice=("require_user_approval", "required_permissions"),
            assumed={"is_background": False},
            shell=None,
        ),
        ToolRow("read_file", ReadFile, {"target_file": "path", **_LINES}, advice=_READ_ADVICE),
        ToolRow("write", WriteFile, {"file_path": "path", "contents": "content"}),
        ToolRow("search_replace", EditFile, {"file_path": "path", **_CHANGE}),
    ),
    other_tools=(
        *("ApplyPatch", "Delete", "Glob", "Grep", "LS", "ReadLints", "Task", "TodoWrite"),
        *("ask_question", "codebase_search", "edit_file", "edit_file_v2", "glob_file_search"),
        *("grep", "list_dir", "ripgrep_raw_search", "todo_write", "web_search"),
    ),
)
