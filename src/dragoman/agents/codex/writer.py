"""Writing a conversation as Codex's records: items for the model, and events for the screen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final

from msgspec.structs import replace

import dragoman
from dragoman.agents import rules as r
from dragoman.agents.codex import screen
from dragoman.agents.codex.forks import meta_of
from dragoman.agents.codex.records import ITEMS, NAME
from dragoman.agents.codex.spawns import spawn_in
from dragoman.agents.destination import Destination, canonical_time
from dragoman.agents.lines import records_in
from dragoman.ir import json
from dragoman.ir.content import Media, TextContent, ThinkingContent, ToolUseContent, text_of
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage, UserMessage
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source

_ANCESTRY: Final = ("history_base", "forked_from_id", "forked_from_ordinal_exclusive")


def compose(
    destination: Destination,
    messages: Iterable[Message],
    lowering: Lowering,
    base: Source | None = None,
) -> Iterator[Json]:
    writer = Writer(destination, lowering)
    meta = None if base is None else meta_of(base)
    yield writer.opening(meta)
    for wire in () if base is None else records_in(base, NAME):
        if type(wire) is not dict or wire.get("type") != "session_meta":
            yield writer.adopted(wire, meta and meta.get("cwd"))
    yield from writer.records(messages)


class Writer:
    def __init__(self, destination: Destination, lowering: Lowering) -> None:
        self._destination, self._lowering = destination, lowering
        self._ids = destination.ids("item")
        self._cwd = destination.cwd or "/"
        self._time = destination.time
        self._paginated = True
        self._ordinal = 0
        self._turn: str | None = None
        self._calls: dict[str | None, ToolUseContent] = {}
        self._freeform_calls: set[str | None] = set()
        self._new_threads: dict[str, str] = {}
        self._out: list[JsonDict] = []

    def opening(self, earlier: JsonDict | None = None) -> JsonDict:
        """The `session_meta`: a new one, or an earlier conversation's with this one's identity."""
        to = self._destination
        meta: JsonDict = {"originator": "dragoman", "cli_version": dragoman.__version__, "cwd": "/"}
        if earlier is None:
            meta["history_mode"] = "paginated"
        else:
            meta |= {key: value for key, value in earlier.items() if key not in _ANCESTRY}
            self._paginated = earlier.get("history_mode") == "paginated"
        meta |= {"id": to.id, "session_id": to.id, "timestamp": to.time, "source": "cli"}
        if to.cwd is not None and to.cwd != meta["cwd"]:
            meta["cwd"] = to.cwd
            meta.pop("runtime_workspace_roots", None)
        if to.provider is not None:
            meta["model_provider"] = to.provider
        if to.parent is not None:
            spawn = _spawn_of(earlier) | {"parent_thread_id": to.parent.id}
            meta |= {
                "session_id": to.parent.id,
                "parent_thread_id": to.parent.id,
                "thread_source": "subagent",
            }
            meta["source"] = {"subagent": {"thread_spawn": spawn}}
        self._add("session_meta", meta)
        return self._out.pop()

    def adopted(self, wire: Json, old_cwd: object) -> Json:
        """One of an earlier conversation's records, as the next record of this one."""
        if type(wire) is not dict:
            return wire
        if self._paginated:
            wire["ordinal"], self._ordinal = self._ordinal, self._ordinal + 1
        payload = wire.get("payload")
        if type(payload) is dict and wire.get("type") != "response_item":
            if "thread_id" in payload:
                payload["thread_id"] = self._destination.id
            for settings in (payload, payload.get("thread_settings")):
                if (
                    type(settings) is dict
                    and self._destination.cwd
                    and settings.get("cwd", 0) == old_cwd
                ):
                    settings["cwd"] = self._destination.cwd
            if self._destination.subagents and wire.get("type") == "event_msg":
                wire["payload"] = self._with_new_subagents(payload)
        return wire

    def _with_new_subagents(self, event: JsonDict) -> JsonDict:
        threads, children = self._new_threads, self._destination.subagents
        if (spawn := spawn_in(event)) and spawn[1] in children:
            threads[spawn[0]] = children[spawn[1]].id
        return json.map_text(event, lambda text: threads.get(text, text))

    def records(self, messages: Iterable[Message]) -> Iterator[JsonDict]:
        out = self._out
        for message in messages:
            if message.timestamp is not None and message.timestamp != self._time:
                self._time = canonical_time(message.timestamp, self._time)
            is_prompt = type(message) is UserMessage and message.injected is None
            if is_prompt or self._turn is None:
                self._start_turn()
            if type(message) is AssistantMessage:
                self._reply(message)
            else:
                self._send(message)
                if type(message) is ToolResultMessage:
                    call = self._calls.pop(message.tool_call_id)
                    self._show(screen.run(call, message.result, self._cwd))
                elif is_prompt:
                    self._show(screen.prompt(next(self._ids), _shown_text(message)))
            yield from out
            out.clear()
        self._end_turn()
        if title := self._destination.title:
            self._add(
                "event_msg",
                {
                    "type": "thread_name_updated",
                    "thread_id": self._destination.id,
                    "thread_name": title,
                },
            )
        yield from out

    def _add(self, kind: str, payload: JsonDict) -> None:
        if self._paginated:
            self._out.append(
                {
                    "timestamp": self._time,
                    "ordinal": self._ordinal,
                    "type": kind,
                    "payload": payload,
                }
            )
            self._ordinal += 1
        else:
            self._out.append({"timestamp": self._time, "type": kind, "payload": payload})

    def _start_turn(self) -> None:
        self._end_turn()
        self._turn = next(self._ids)
        self._add(
            "event_msg",
            {"type": "task_started", "turn_id": self._turn, "model_context_window": None},
        )

    def _end_turn(self) -> None:
        if self._turn is not None:
            self._add(
                "event_msg",
                {"type": "task_complete", "turn_id": self._turn, "last_agent_message": None},
            )

    def _send(self, message: Message) -> None:
        for item in ITEMS.lower_all((message,), self._freeform_calls):
            self._add("response_item", item)

    def _show(self, item: JsonDict) -> None:
        if self._paginated:
            event = {
                "type": "item_completed",
                "thread_id": self._destination.id,
                "turn_id": self._turn,
                "item": item,
            }
            self._add("event_msg", event)
        elif (legacy := screen.in_legacy_mode(item)) is not None:
            self._add("event_msg", legacy)

    def _reply(self, message: AssistantMessage) -> None:
        content = message.content
        for index, block in enumerate(content):
            if type(block) is ToolUseContent:
                self._calls[block.id] = block
            elif type(block) is TextContent:
                self._show(screen.reply(next(self._ids), block.text))
            elif type(block) is ThinkingContent:
                if block.text:
                    self._show(screen.thinking(next(self._ids), block.text))
                if block.signature is None:
                    self._lowering.step(r.THINKING_TO_SCREEN, message.place.block(index))
                    continue
            self._send(message if len(content) == 1 else replace(message, content=(block,)))


def _spawn_of(meta: JsonDict | None) -> JsonDict:
    """A restored sub-agent keeps the path and the name by which its parent addresses it."""
    match meta:
        case {"source": {"subagent": {"thread_spawn": dict(spawn)}}}:
            return spawn
    return {"depth": 1}


def _shown_text(message: Message) -> str:
    marks = [f"[{block.tag}]" for block in message.content if isinstance(block, Media)]
    return " ".join([*marks, text_of(message.content)])
