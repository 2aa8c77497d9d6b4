"""Gemini CLI's tools."""

from __future__ import annotations

from typing import Final

from dragoman.agents.toolset import (
    Action,
    EditFile,
    ReadFile,
    Shell,
    Toolset,
    WriteFile,
    absolute,
    strings,
    whole_list,
)
from dragoman.ir.content import ToolUseContent

SHELL: Final = "run_shell_command"
SHOWN_AS: Final = {
    SHELL: "Shell",
    "read_file": "ReadFile",
    "write_file": "WriteFile",
    "replace": "Edit",
}

_FOLDER_KEYS: Final = ("dir_path", "directory")
_SHELL_ADVICE: Final = frozenset({"description", "is_background", *_FOLDER_KEYS})
_EDIT_ADVICE: Final = frozenset({"instruction", "allow_multiple", "expected_replacements"})


def stored_id(call_id: str | None, name: str | None) -> str:
    return f"{name}__{call_id}"


def id_on_wire(stored: object, name: str | None) -> str | None:
    """Gemini CLI stores a call's id after its tool's name, and sends it without."""
    return stored.removeprefix(f"{name}__") if type(stored) is str else None


def _action_of(call: ToolUseContent, cwd: str | None) -> Action | None:
    name, arguments = call.name, call.input
    if name == SHELL and (found := strings(arguments, ("command",), _SHELL_ADVICE)):
        is_here = all(arguments.get(key) in (None, "", ".", cwd) for key in _FOLDER_KEYS)
        if is_here and not arguments.get("is_background"):
            description = arguments.get("description")
            return Shell(found[0], description if type(description) is str else None)
    elif name == "read_file":
        for key in ("file_path", "absolute_path"):
            if found := strings(arguments, (key,)):
                return ReadFile(absolute(found[0], cwd))
    elif name == "write_file" and (found := strings(arguments, ("file_path", "content"))):
        return WriteFile(absolute(found[0], cwd), found[1])
    elif name == "replace":
        found = strings(arguments, ("file_path", "old_string", "new_string"), _EDIT_ADVICE)
        if found and found[1] and arguments.get("expected_replacements", 1) == 1:
            every = arguments.get("allow_multiple") is True
            return EditFile(absolute(found[0], cwd), found[1], found[2], every)
    return None


def _call_for(action: Action, call_id: str | None) -> ToolUseContent:
    match action:
        case Shell(command, description):
            described = {} if description is None else {"description": description}
            return ToolUseContent(call_id, SHELL, {"command": command, **described})
        case ReadFile(path):
            return ToolUseContent(call_id, "read_file", {"file_path": path})
        case WriteFile(path, content):
            return ToolUseContent(call_id, "write_file", {"file_path": path, "content": content})
        case EditFile(path, old, new, every):
            edit = {
                "file_path": path,
                # The tool demands one, and a history without would teach the model otherwise.
                "instruction": "Replace old_string with new_string.",
                "old_string": old,
                "new_string": new,
                **({"allow_multiple": True} if every else {}),
            }
            return ToolUseContent(call_id, "replace", edit)


TOOLSET: Final = Toolset(
    "Gemini CLI",
    "GEMINI.md",
    frozenset(SHOWN_AS),
    _action_of,
    _call_for,
    {"write_todos": whole_list("todos", "description")},
)
