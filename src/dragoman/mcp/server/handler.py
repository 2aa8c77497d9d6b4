"""A user's function, and the JSON arguments that it takes."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec
from msgspec.structs import asdict

from dragoman.errors import UsageError
from dragoman.ir.json import JsonDict
from dragoman.mcp.bridge.call import Call
from dragoman.mcp.server import threads, typed
from dragoman.mcp.server.context import Context


class Handler:
    """Raises `UsageError` for a signature that JSON cannot fill."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise UsageError(f"{function!r} is no function; give a name as name={function!r}")
        self.function, self.name = function, function.__name__
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise UsageError(f"{self.name} must return its value, not yield it")
        self.description = inspect.getdoc(function)
        self._is_async = inspect.iscoroutinefunction(function)
        try:
            hints = get_type_hints(function, include_extras=True)
        except NameError as error:
            raise UsageError(f"the types of {self.name} cannot be read: {error}") from None
        self.returns = hints.get("return", Any)
        self._context: str | None = None
        self._takes_rest = False
        fields = []
        for name, parameter in inspect.signature(function).parameters.items():
            kind = hints.get(name, Any)
            if parameter.kind is parameter.VAR_KEYWORD:
                self._takes_rest = True
            elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY):
                raise UsageError(f"{self.name} must take {name} by name")
            elif Context in (kind, *get_args(kind)):
                self._context = name
            else:
                fields.append((name, _described(kind), _default_of(parameter)))
        if self._context is not None and not self._is_async:
            raise UsageError(f"{self.name} takes a Context, so it must be `async def`")
        self._arguments = msgspec.defstruct(f"{self.name}.arguments", fields, kw_only=True)
        self.schema = typed.schema_of(self._arguments)
        del self.schema["title"]

    def bind(self, arguments: JsonDict | None, call: Call) -> JsonDict:
        """Raises `ValueError` for arguments that do not fit."""
        given = arguments or {}
        values = asdict(typed.from_json(given, self._arguments))
        if self._context is not None:
            values[self._context] = Context(call)
        return given | values if self._takes_rest else values

    def run(self, values: JsonDict) -> Awaitable[Any]:
        """A plain function runs in a thread, so that it may block."""
        if self._is_async:
            running: Awaitable[Any] = self.function(**values)
            return running
        return threads.run(partial(self.function, **values))


def _described(kind: Any) -> Any:
    """Text beside a type in `Annotated` is its description."""
    notes = get_args(kind)[1:] if get_origin(kind) is Annotated else ()
    text = next((note for note in notes if isinstance(note, str)), None)
    return kind if text is None else Annotated[kind, msgspec.Meta(description=text)]


def _default_of(parameter: inspect.Parameter) -> Any:
    default = parameter.default
    if default is parameter.empty:
        return msgspec.NODEFAULT
    is_mutable = type(default).__hash__ is None
    return msgspec.field(default_factory=lambda: default) if is_mutable else default
