"""Claude Code's tools."""

from __future__ import annotations

from typing import Final

from dragoman.agents.toolset import (
    Action,
    EditFile,
    ReadFile,
    Shell,
    Todos,
    Toolset,
    WriteFile,
    strings,
    whole_list,
)
from dragoman.ir.content import ToolUseContent
from dragoman.ir.json import Json

_SHELL_ADVICE: Final = frozenset(
    {"description", "timeout", "run_in_background", "dangerouslyDisableSandbox"}
)


def _action_of(call: ToolUseContent, cwd: str | None) -> Action | None:
    name, arguments = call.name, call.input
    if name == "Bash":
        found = strings(arguments, ("command",), _SHELL_ADVICE)
        if found and not arguments.get("run_in_background"):
            description = arguments.get("description")
            return Shell(found[0], description if type(description) is str else None)
    elif name == "Read" and (found := strings(arguments, ("file_path",))):
        return ReadFile(*found)
    elif name == "Write" and (found := strings(arguments, ("file_path", "content"))):
        return WriteFile(*found)
    elif name == "Edit":
        found = strings(
            arguments, ("file_path", "old_string", "new_string"), frozenset({"replace_all"})
        )
        if found:
            return EditFile(found[0], found[1], found[2], arguments.get("replace_all") is True)
    return None


def _call_for(action: Action, call_id: str | None) -> ToolUseContent:
    match action:
        case Shell(command, description):
            described = {} if description is None else {"description": description}
            return ToolUseContent(call_id, "Bash", {"command": command, **described})
        case ReadFile(path):
            return ToolUseContent(call_id, "Read", {"file_path": path})
        case WriteFile(path, content):
            return ToolUseContent(call_id, "Write", {"file_path": path, "content": content})
        case EditFile(path, old, new, every):
            edit = {"file_path": path, "old_string": old, "new_string": new, "replace_all": every}
            return ToolUseContent(call_id, "Edit", edit)


def _create_task(todos: Todos, arguments: Json) -> None:
    # Tasks are numbered from one, in the order of their creation.
    todos[str(len(todos) + 1)] = (str(arguments.get("subject")), "pending")


def _update_task(todos: Todos, arguments: Json) -> None:
    key = str(arguments.get("taskId"))
    if key in todos:
        text, status = todos[key]
        todos[key] = (str(arguments.get("subject", text)), str(arguments.get("status", status)))


TOOLSET: Final = Toolset(
    "Claude Code",
    "CLAUDE.md",
    frozenset({"Bash", "Read", "Write", "Edit"}),
    _action_of,
    _call_for,
    {
        "TodoWrite": whole_list("todos", "content"),
        "TaskCreate": _create_task,
        "TaskUpdate": _update_task,
    },
)
