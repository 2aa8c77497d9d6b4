"""Drawing the picker and reading its keys. It is drawn on standard error."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from threading import Thread
from typing import Generic, TypeVar

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput
from prompt_toolkit.output import create_output
from prompt_toolkit.styles import Style

from dragoman.picker.choices import Choices

T = TypeVar("T")
R = TypeVar("R")

Line = list[tuple[str, str]]
"""Pairs of a style and a text."""

_STYLE = Style.from_dict(
    {
        "title": "bold",
        "faint": "ansibrightblack",
        "selected": "bold ansiwhite bg:ansiblue",
        "key": "bold ansicyan",
        "you": "bold ansicyan",
        "agent": "bold ansimagenta",
        "tool": "ansimagenta",
        "error": "ansired",
    }
)
_FIXED_LINES = 3
"""The heading, the filter, and the rule above the preview."""


class Screen(Generic[T]):
    """A list to choose from, with a filter above it and a preview below.

    `actions` has each key that ends the choice, in prompt_toolkit's spelling, and what it is for.
    """

    escape_hint = "quit"

    def __init__(self, choices: Choices[T], actions: Mapping[str, str]) -> None:
        self.choices, self._actions = choices, actions
        self.keys = KeyBindings()
        self.hints = {_key_name(key): action for key, action in actions.items()}
        self._app: Application[str | None] = Application(
            layout=self._layout(),
            key_bindings=self.keys,
            style=_STYLE,
            full_screen=True,
            output=create_output(sys.stderr),
        )
        self._app.ttimeoutlen = 0.05  # Otherwise Esc waits half a second for a longer sequence.
        self._bind_keys()

    def heading(self, width: int) -> Line:
        raise NotImplementedError

    def line_of(self, item: T, width: int) -> Line:
        raise NotImplementedError

    def preview(self, item: T, width: int, height: int) -> list[Line]:
        return []

    def when_empty(self) -> str:
        return "Nothing matches."

    def on_start(self) -> None:
        """Called once the screen runs, and so may use `in_background`."""

    def run(self) -> tuple[str, T] | None:
        """The action and the item that were chosen, or None if the user left."""
        action = self._app.run(pre_run=self.on_start)
        selected = self.choices.selected
        return None if action is None or selected is None else (action, selected)

    def in_background(self, work: Callable[[], R], then: Callable[[R], None]) -> None:
        """Do slow work in a thread that never delays leaving, and draw again after `then`."""
        loop = asyncio.get_running_loop()

        def finish(result: R) -> None:
            then(result)
            self._app.invalidate()

        def run() -> None:
            result = work()
            if not loop.is_closed():
                loop.call_soon_threadsafe(finish, result)

        Thread(target=run, daemon=True).start()

    def _layout(self) -> Layout:
        typed = Buffer(multiline=False, on_text_changed=lambda it: self.choices.narrow(it.text))
        prompt = BeforeInput(" Filter: ", style="class:faint")
        return Layout(
            HSplit(
                [
                    Window(FormattedTextControl(self._heading), height=1),
                    Window(BufferControl(typed, input_processors=[prompt]), height=1),
                    Window(FormattedTextControl(self._list), height=self._list_height),
                    Window(char="─", height=1, style="class:faint"),
                    Window(FormattedTextControl(self._preview)),
                    Window(FormattedTextControl(self._hints), height=self._hints_height),
                ]
            )
        )

    def _bind_keys(self) -> None:
        def moving(steps: Callable[[], int]) -> Callable[[KeyPressEvent], None]:
            return lambda event: self.choices.move(steps())

        def choosing(action: str) -> Callable[[KeyPressEvent], None]:
            def choose(event: KeyPressEvent) -> None:
                if self.choices.selected is not None:
                    event.app.exit(result=action)

            return choose

        for key in ("up", "c-p"):
            self.keys.add(key)(moving(lambda: -1))
        for key in ("down", "c-n"):
            self.keys.add(key)(moving(lambda: 1))
        self.keys.add("pageup")(moving(lambda: -self._list_height()))
        self.keys.add("pagedown")(moving(self._list_height))
        for key in ("escape", "c-c", "c-d"):
            self.keys.add(key, eager=True)(lambda event: event.app.exit())
        for key, action in self._actions.items():
            self.keys.add(key)(choosing(action))

    def _size(self) -> os.terminal_size:
        size = self._app.output.get_size()
        rows = size.rows - _FIXED_LINES - self._hints_height()
        return os.terminal_size((size.columns, max(rows, 1)))

    def _heading(self) -> StyleAndTextTuples:
        return _joined([self.heading(self._size().columns)])

    def _list_height(self) -> int:
        return max(min(self._size().lines // 2, self.choices.total), 1)

    def _list(self) -> StyleAndTextTuples:
        if not self.choices.shown:
            return [("class:faint", f" {self.when_empty()}")]
        width, lines = self._size().columns, []
        for position in self.choices.visible(self._list_height()):
            line = self.line_of(self.choices.shown[position], width)
            if position == self.choices.position:
                plain = "".join(text for _, text in line)
                line = [("class:selected", f">{plain[1:]}".ljust(width))]
            lines.append(line)
        return _joined(lines)

    def _preview(self) -> StyleAndTextTuples:
        if (selected := self.choices.selected) is None:
            return []
        size = self._size()
        return _joined(self.preview(selected, size.columns, size.lines - self._list_height()))

    def _hints(self) -> StyleAndTextTuples:
        return _joined(self._lines_of_hints())

    def _hints_height(self) -> int:
        """The lowest of terminals gives the keys one line, and the rest to the list."""
        spare_rows = self._app.output.get_size().rows - _FIXED_LINES - 2
        return max(min(len(self._lines_of_hints()), spare_rows), 1)

    def _lines_of_hints(self) -> list[Line]:
        hints = {**self.hints, "Esc": self.escape_hint}
        return hint_lines(hints, self._app.output.get_size().columns)


def hint_lines(hints: Mapping[str, str], width: int) -> list[Line]:
    """Each key with what it does, on as many lines as a terminal of that width needs."""
    lines: list[Line] = []
    for key, action in hints.items():
        hint = [("class:key", f" {key}"), ("class:faint", f" {action} ")]
        if lines and sum(len(text) for _, text in lines[-1] + hint) <= width:
            lines[-1] += hint
        else:
            lines.append(hint)
    return lines


def _key_name(key: str) -> str:
    return f"^{key[2:].upper()}" if key.startswith("c-") else key.capitalize()


def _joined(lines: Sequence[Line]) -> StyleAndTextTuples:
    pairs: StyleAndTextTuples = [pair for line in lines for pair in (*line, ("", "\n"))]
    return pairs[:-1]
