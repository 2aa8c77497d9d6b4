"""Copilot CLI's tools."""

from __future__ import annotations

from typing import Final

from msgspec.structs import replace

from dragoman.agents.actions import EditFile, ReadFile, Shell, WriteFile
from dragoman.agents.toolset import McpNames, ToolRow, Toolset

_BASH: Final = ToolRow(
    "bash",
    Shell,
    {"command": "command", "description": "description"},
    advice=("initial_wait", "shellId"),
    required={"description": "Run a command"},
    assumed={"mode": "sync", "detach": False},
)

TOOLSET: Final = Toolset(
    "Copilot CLI",
    "AGENTS.md",
    rows=(
        _BASH,
        replace(_BASH, name="powershell", shell="powershell"),
        ToolRow("view", ReadFile, {"path": "path"}, advice=("forceReadLargeFiles",)),
        ToolRow("create", WriteFile, {"path": "path", "file_text": "content"}),
        ToolRow("edit", EditFile, {"path": "path", "old_str": "old", "new_str": "new"}),
    ),
    other_tools=(
        "apply_patch",
        "ask_user",
        "exit_plan_mode",
        "glob",
        "grep",
        "list_agents",
        "list_bash",
        "read_agent",
        "read_bash",
        "skill",
        "sql",
        "stop_bash",
        "task",
        "web_fetch",
        "write_agent",
    ),
    mcp_names=McpNames(prefix="", separator="-"),
)
