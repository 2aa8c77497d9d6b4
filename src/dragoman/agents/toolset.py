"""What calls do, apart from how one agent names and spells them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from dragoman.ir.content import ToolUseContent
from dragoman.ir.extensions import Frozen
from dragoman.ir.json import Json


class Shell(Frozen, frozen=True):
    """Run a command in the conversation's folder, and wait for it."""

    command: str
    description: str | None = None


class ReadFile(Frozen, frozen=True):
    """Read a whole file."""

    path: str


class WriteFile(Frozen, frozen=True):
    path: str
    content: str


class EditFile(Frozen, frozen=True):
    """Replace the one occurrence of `old`, or with `every` all of them."""

    path: str
    old: str
    new: str
    every: bool = False


Action: TypeAlias = Shell | ReadFile | WriteFile | EditFile

Todos: TypeAlias = dict[str, tuple[str, str]]
"""A to-do list: for each item's key, its text and its status."""


class Toolset(Frozen, frozen=True):
    """One agent's tools.

    `action_of` takes a call and the conversation's folder, and `call_for` an action and the call's
    id. Each gives None unless the meaning is exactly the same. `planners` are the tools that keep
    the to-do list, each with what a call's arguments do to it.
    """

    agent: str
    instruction_file: str
    names: frozenset[str]
    action_of: Callable[[ToolUseContent, str | None], Action | None]
    call_for: Callable[[Action, str | None], ToolUseContent | None]
    planners: dict[str, Callable[[Todos, Json], None]] = {}


def whole_list(key: str, text_key: str) -> Callable[[Todos, Json], None]:
    """A planner whose argument `key` is the whole list, as objects with a text and a status."""

    def update(todos: Todos, arguments: Json) -> None:
        items = arguments.get(key)
        if type(items) is list:
            todos.clear()
            for number, item in enumerate(items):
                if type(item) is dict:
                    todos[f"#{number}"] = (str(item.get(text_key)), str(item.get("status")))

    return update


def strings(
    arguments: Json, keys: tuple[str, ...], optional: frozenset[str] = frozenset()
) -> list[str] | None:
    """The values of `keys`, if all are strings and every other argument is `optional`."""
    if type(arguments) is not dict:
        return None
    values = []
    for key in keys:
        if type(value := arguments.get(key)) is not str:
            return None
        values.append(value)
    is_exact = len(arguments) == len(keys) or optional.issuperset(arguments.keys() - keys)
    return values if is_exact else None


def absolute(path: str, cwd: str | None) -> str:
    """A path as the agent meant it. It may be from another system, so this is text work only."""
    if cwd is None or not cwd.startswith("/") or path.startswith(("/", "~")):
        return path
    return f"{cwd.rstrip('/')}/{path.removeprefix('./')}"
