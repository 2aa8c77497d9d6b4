"""The to-do list that an agent keeps through tool calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeAlias

from dragoman.ir.extensions import Frozen
from dragoman.ir.json import JsonDict

_CLOSED: Final = frozenset({"completed", "done", "cancelled", "deleted"})


class Todo(Frozen, frozen=True):
    text: str
    status: str

    @property
    def is_open(self) -> bool:
        return self.status not in _CLOSED


Todos: TypeAlias = dict[str, Todo]
"""The items by their ids."""

TodoTool: TypeAlias = Callable[[Todos, JsonDict, str], None]
"""Changes the list as a successful call did, given that call's arguments and its output."""


def whole_list(key: str, text_key: str) -> TodoTool:
    """A tool whose argument `key` is the whole list, as objects with a text and a status."""

    def update(todos: Todos, arguments: JsonDict, output: str) -> None:
        items = arguments.get(key)
        if type(items) is list:
            todos.clear()
            for number, item in enumerate(items):
                if type(item) is dict:
                    todos[f"#{number}"] = Todo(str(item.get(text_key)), str(item.get("status")))

    return update
