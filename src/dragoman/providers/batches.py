"""How each API wraps a request, and its result, in a line of a batch file."""

from __future__ import annotations

from collections.abc import Callable

from dragoman.ir.extensions import Frozen
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.target import Syntax


class BatchLayout(Frozen, frozen=True):
    """The line around a body. A path is a sequence of keys."""

    id_key: str
    request_key: str
    result_paths: tuple[tuple[str, ...], ...]
    """Where a result's response or error may lie. The first that holds an object is used."""
    result_line: Callable[[JsonDict, int], JsonDict]
    """Gives a result's line, without its id, from the body and the HTTP status."""
    request_members: JsonDict = {}
    """What else each line of requests must hold."""
    id_syntax: Syntax | None = None

    def body_path(self, line: Json) -> tuple[str, ...] | None:
        """Where the body of this line lies. None if it is not a line of this API's batches."""
        if type(line) is not dict or type(line.get(self.id_key)) is not str:
            return None
        # A result's line may repeat its request.
        for path in self.result_paths:
            if type(member_at(line, path)) is dict:
                return path
        is_own = all(line.get(key, usual) == usual for key, usual in self.request_members.items())
        return (self.request_key,) if is_own and type(line.get(self.request_key)) is dict else None


def member_at(line: Json, path: tuple[str, ...]) -> Json:
    for key in path:
        line = line.get(key) if type(line) is dict else None
    return line


def with_member(line: JsonDict, path: tuple[str, ...], member: Json) -> JsonDict:
    """A copy of the line with `member` at `path`."""
    key, *rest = path
    return line | {key: with_member(line[key], tuple(rest), member) if rest else member}
