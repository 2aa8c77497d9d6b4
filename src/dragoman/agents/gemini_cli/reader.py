"""Replaying Gemini CLI's messages in order, so that each result is given once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dragoman.agents import rules as r
from dragoman.agents.gemini_cli.injected import is_command
from dragoman.agents.gemini_cli.messages import reply_messages, results_beside_calls, user_messages
from dragoman.agents.gemini_cli.modes import shows_plan_mode
from dragoman.agents.gemini_cli.records import answers_in, parts_of
from dragoman.agents.gemini_cli.timeline import GeminiTimeline
from dragoman.agents.injected import TextSource
from dragoman.agents.state import Mode
from dragoman.ir.conversation import Message
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.place import Place


class Reader:
    def __init__(self, timeline: GeminiTimeline) -> None:
        self._timeline, self._lowering = timeline, timeline.lowering
        self._container = "" if timeline.document is None else "/messages"
        self._reply: JsonDict = {}
        self._reply_line, self._has_waiting_calls = 0, False
        self._answers: list[Json] = []
        """The results that have come since the reply, as `answers_in` gives them."""
        self._answered_ids: set[str | None] = set()

    def messages(self, records: Iterable[tuple[int, JsonDict]]) -> Iterator[Message]:
        for index, wire in records:
            is_reply, line = wire.get("type") == "gemini", self._timeline.first_line(index)
            answers = [] if is_reply else answers_in(wire)
            if self._has_waiting_calls and not answers:
                yield from self._results_beside_calls()
            if is_reply:
                self._reply, self._reply_line, self._answers = wire, line, []
                self._answered_ids.clear()
                self._has_waiting_calls = "toolCalls" in wire
                yield from reply_messages(wire, Place(self._container, line), self._lowering)
            elif answers:
                yield from self._results(wire, line, answers)
            else:
                yield from self._prompt(wire, index, line)
        if self._has_waiting_calls:
            yield from self._results_beside_calls()

    def _prompt(self, wire: JsonDict, index: int, line: int) -> list[Message]:
        timeline, parts = self._timeline, parts_of(wire.get("content"))
        place = self._place(line, wire["content"] if parts else None)
        if is_command(parts) and not timeline.is_answered(index):
            self._lowering.step(r.WITHHOLD_RECORD, place.pointer, "command")
            return []
        opening = str(parts[0].get("text")) if parts and type(parts[0]) is dict else ""
        if opening.startswith("<session_context>"):
            timeline.state.on_windows = "My operating system is: win32" in opening
        return self._said(
            parts, wire, place, "summary" if index in timeline.summaries else "person"
        )

    def _results(self, wire: JsonDict, line: int, answers: list[Json]) -> list[Message]:
        # On resuming, Gemini CLI adds at the file's end the messages that it found missing.
        if wire["id"] == f"{self._reply.get('id')}_response":
            line = self._reply_line
        messages = self._said(parts_of(wire["content"]), wire, self._place(line, wire["content"]))
        repeated = set()
        for position, (call_id, _) in enumerate(answers):
            if call_id and call_id in self._answered_ids:
                self._lowering.step(r.WITHHOLD_RECORD, "", "repeated result")
                repeated.add(position)
            self._answered_ids.add(call_id)
        self._answers += answers
        return [m for n, m in enumerate(messages) if n not in repeated] if repeated else messages

    def _results_beside_calls(self) -> Iterator[Message]:
        self._has_waiting_calls = False
        for parts in results_beside_calls(self._reply, self._answers):
            self._answered_ids.update(call_id for call_id, _ in answers_in({"content": parts}))
            place = Place(self._container, self._reply_line, "/toolCalls")
            yield from self._said(parts, self._reply, place, "notice")

    def _said(
        self, parts: list[Json], holder: JsonDict, place: Place, usual: TextSource = "person"
    ) -> list[Message]:
        messages = user_messages(parts, holder, place, usual, self._lowering)
        for is_planning in map(shows_plan_mode, messages):
            if is_planning is not None and (place.index or 0) > self._timeline.plan_switch:
                self._timeline.state.mode = Mode.PLAN if is_planning else None
        return messages

    def _place(self, line: int, content: Json) -> Place:
        return Place(self._container, line, "/content", 0 if type(content) is list else None)
