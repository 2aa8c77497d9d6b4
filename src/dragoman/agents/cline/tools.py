"""Cline's tools."""

from __future__ import annotations

from typing import Final

from dragoman.agents.actions import EditFile, ReadFile, Shell, WriteFile
from dragoman.agents.toolset import McpNames, ToolRow, Toolset

TOOLSET: Final = Toolset(
    "Cline",
    "AGENTS.md",
    rows=(
        ToolRow("run_commands", Shell, {"commands": ["command"]}, shell=None),
        ToolRow("read_files", ReadFile, {"files": [{"path": "path"}]}),
        ToolRow("editor", WriteFile, {"path": "path", "new_text": "content"}),
        ToolRow("editor", EditFile, {"path": "path", "old_text": "old", "new_text": "new"}),
    ),
    other_tools=(
        "apply_patch",
        "ask_question",
        "fetch_web_content",
        "search_codebase",
        "skills",
        "spawn_agent",
    ),
    mcp_names=McpNames(prefix=""),
)
