"""Preparing a conversation for another agent: its own tools, a valid history, and one note."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final

from msgspec.structs import replace

from dragoman.agents import rules as r
from dragoman.agents.batching import batches
from dragoman.agents.pdfs import ReadPdfs
from dragoman.agents.replay import NOTE_MARK, Replay
from dragoman.agents.toolset import ReadFile, Todos, Toolset
from dragoman.ir.content import Content, TextContent, ToolUseContent
from dragoman.ir.conversation import AssistantMessage, Message, SystemMessage
from dragoman.lowering.history import lower_batches, lower_history
from dragoman.lowering.lowering import Lowering

_NAMES_IN_NOTE: Final = 30
_TODOS_IN_NOTE: Final = 30
_HELD_REPLIES: Final = 64
_CLOSED: Final = frozenset({"completed", "cancelled", "deleted"})


class AgentAdapter:
    """Takes the parts of one history, each made in some agent, to the agent with `toolset`."""

    def __init__(self, toolset: Toolset, lowering: Lowering) -> None:
        self._toolset, self._lowering = toolset, lowering
        self._sources: dict[str, str] = {}
        self._todos: Todos = {}
        self._pdfs = ReadPdfs(lowering)
        self.foreign_names: dict[str, None] = {}

    def with_native_tools(self, replay: Replay) -> Iterator[Message]:
        """The messages, with each call that the target has a tool for given to that tool."""
        source, cwd = replay.toolset, replay.head.cwd
        if source is not None and source is not self._toolset:
            self._sources[source.agent] = source.instruction_file
        for message in replay.messages:
            if type(message) is AssistantMessage and source is not self._toolset:
                content = message.content
                for index, block in enumerate(content):
                    if type(block) is ToolUseContent:
                        native = self._native(block, source, cwd)
                        if native is not None:
                            self._lowering.step(
                                r.USE_NATIVE_TOOL, message.place.block(index), block.name
                            )
                            content = (*content[:index], native, *content[index + 1 :])
                yield message if content is message.content else replace(message, content=content)
            elif self._pdfs.awaited:
                yield self._pdfs.named_in(message)
            else:
                yield message

    def _native(
        self, call: ToolUseContent, source: Toolset | None, cwd: str | None
    ) -> Content | None:
        """The call as the target's own tool takes it. Without one, it is noted for the model."""
        if source is not None:
            action = source.action_of(call, cwd)
            if type(action) is ReadFile:
                self._pdfs.note(call.id, action.path)
            native = None if action is None else self._toolset.call_for(action, call.id)
            if native is not None:
                if call.signature is None and not call.extensions.fields:
                    return native
                return replace(native, extensions=call.extensions, signature=call.signature)
            if call.name in source.planners:
                source.planners[call.name](self._todos, call.arguments() or {})
        if call.name not in self._toolset.names and len(self.foreign_names) < _NAMES_IN_NOTE:
            self.foreign_names[call.name] = None
        return None

    def lowered(self, messages: Iterable[Message]) -> Iterator[Message]:
        return lower_history(messages, self._lowering)

    def whole(self, replay: Replay) -> Iterator[Message]:
        """`with_native_tools` and then `lowered`, a batch at a time."""
        parts = (replace(replay, messages=iter(batch)) for batch in batches(replay.messages))
        return lower_batches(([*self.with_native_tools(part)] for part in parts), self._lowering)

    def with_note(
        self, messages: Iterable[Message], *, only_if_needed: bool = False
    ) -> Iterator[Message]:
        """The note comes last, but ahead of a closing reply: a history that ends on the user's
        side makes some agents invent an answer."""
        replies: list[Message] = []
        for message in messages:
            if type(message) is AssistantMessage and len(replies) < _HELD_REPLIES:
                replies.append(message)
                continue
            if replies:
                yield from replies
                replies.clear()
            yield message
        if self.foreign_names or (self._sources and not only_if_needed):
            self._lowering.step(r.ADD_NOTE)
            yield SystemMessage((TextContent(self._note()),))
        yield from replies

    def _note(self) -> str:
        lines = [f"{NOTE_MARK} from {' and '.join(self._sources) or 'another agent'}."]
        if self.foreign_names:
            names = ", ".join(self.foreign_names)
            lines.append(
                f"These tools in the history are not available here; use your own: {names}."
            )
        files = {*self._sources.values()} - {self._toolset.instruction_file}
        if files:
            names = " and ".join(sorted(files))
            lines.append(f"The project's instructions were in {names}; read that if it exists.")
        todos = [
            f"- [{status}] {text}" for text, status in self._todos.values() if status not in _CLOSED
        ]
        if todos:
            lines += ["Still open on the to-do list:", *todos[:_TODOS_IN_NOTE]]
        return "\n".join(lines)
