"""Writing a conversation as Claude Code's records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Final

from dragoman.agents import rules as r
from dragoman.agents.claude_code.records import MESSAGES, NAME, blocks_in
from dragoman.agents.claude_code.screen import shown_result
from dragoman.agents.claude_code.tree import Tree
from dragoman.agents.destination import Destination, canonical_time
from dragoman.agents.lines import records_in
from dragoman.agents.replay import unheeded
from dragoman.history.labels import NO_RESULT
from dragoman.ir.content import Content, TextContent, ThinkingContent, ToolResult
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UserMessage,
)
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.rules import ANSWER_OPEN_CALL
from dragoman.providers.anthropic.blocks import ToolResults
from dragoman.wire.source import Source

_NO_USAGE: Final = {"input_tokens": 0, "output_tokens": 0}
"""Real counts would be another model's, and a large one makes Claude Code compact at once."""

_NO_RESULT: Final = ToolResult((TextContent(NO_RESULT),), is_error=True)
_SHOWN_ONLY: Final = {"subtype": "informational", "level": "notice", "isMeta": False}

_lower_block: Final = MESSAGES.blocks.lower
_lower_result: Final = ToolResults(MESSAGES.blocks).lower_result


def agent_id(destination: Destination) -> str:
    return "a" + destination.id.replace("-", "")[-16:]


def compose(
    destination: Destination,
    messages: Iterable[Message],
    lowering: Lowering,
    base: Source | None = None,
) -> Iterator[Json]:
    writer = Writer(destination, lowering)
    if base is not None:
        tree = Tree(base, unheeded())
        writer.parent = tree.record(tree.leaf).get("uuid")
        old_cwd = tree.folder()
        yield from (writer.adopted(wire, old_cwd) for wire in records_in(base, NAME))
        if opening := list(islice(messages := iter(messages), 1)):
            yield from writer.answers([tree.record(node) for node in tree.last_exchange()])
        messages = chain(opening, messages)
    yield from writer.records(messages)


class Writer:
    def __init__(self, destination: Destination, lowering: Lowering) -> None:
        self._destination, self._lowering = destination, lowering
        self._uuids = destination.ids("record")
        self._time = destination.time
        self._calls: dict[str, JsonDict] = {}
        self._said: list[JsonDict] = []
        self._signer: str | None = None
        self.parent: Json = None
        main = destination
        while main.parent is not None:
            main = main.parent
        self._session = main.id
        self._common: JsonDict = {
            "parentUuid": None,
            "type": None,
            "uuid": None,
            "timestamp": None,
            "isSidechain": main is not destination,
            "userType": "external",
            "entrypoint": "cli",
            "sessionId": main.id,
        }
        if destination.cwd is not None:
            self._common["cwd"] = destination.cwd
        if main is not destination:
            self._common["agentId"] = agent_id(destination)

    def adopted(self, wire: Json, old_cwd: str | None) -> Json:
        """One of an earlier conversation's records, as a record of this one."""
        if type(wire) is not dict:
            return wire
        changed = {"sessionId": self._session} if "sessionId" in wire else {}
        if "cwd" in wire and wire["cwd"] == old_cwd and self._destination.cwd is not None:
            changed["cwd"] = self._destination.cwd
        if wire.get("entrypoint") in ("sdk-cli", "sdk-ts", "sdk-py"):
            changed["entrypoint"] = "cli"  # the picker hides the others
        return wire | changed

    def answers(self, exchange: list[JsonDict]) -> Iterator[JsonDict]:
        """A failed result for each open call in a reply, which would be dropped once turns follow.

        It hangs off its call, where Claude Code finds it though it be off the chain.
        """
        results = (block for wire in exchange for block in blocks_in(wire, "tool_result"))
        answered = [result.get("tool_use_id") for result in results]
        for wire in exchange:
            for call in blocks_in(wire, "tool_use"):
                if type(call_id := call.get("id")) is str and call_id not in answered:
                    self._lowering.step(ANSWER_OPEN_CALL, "", call_id)
                    leaf, self.parent = self.parent, wire.get("uuid")
                    yield self._result(ToolResultMessage(call_id, _NO_RESULT))
                    if leaf != wire.get("uuid"):
                        self.parent = leaf

    def records(self, messages: Iterable[Message]) -> Iterator[JsonDict]:
        for message in messages:
            if type(message) is not AssistantMessage and self._said:
                yield self._reply()
            if message.timestamp is not None and message.timestamp != self._time:
                self._time = canonical_time(message.timestamp, self._time)
            if type(message) is AssistantMessage:
                for index, block in enumerate(message.content):
                    if type(block) is ThinkingContent and block.signature is None:
                        yield self._thought(block, message.place.block(index))
                    else:
                        self._say(block, message)
            elif type(message) is ToolResultMessage:
                yield self._result(message)
            elif type(message) is SystemMessage:
                yield self._reminder(message)
            elif type(message) is UserMessage:
                yield self._prompt(message)
        if self._said:
            yield self._reply()
        if self._destination.parent is None:
            yield from self._closing()

    def _closing(self) -> Iterator[JsonDict]:
        if title := self._destination.title:
            yield {"type": "custom-title", "customTitle": title, "sessionId": self._session}
        if self.parent is not None:
            yield {"type": "last-prompt", "leafUuid": self.parent, "sessionId": self._session}

    def _node(self, kind: str, key: str, body: Json) -> JsonDict:
        record = self._common.copy()
        record["parentUuid"], record["type"], record[key] = self.parent, kind, body
        record["uuid"] = self.parent = next(self._uuids)
        record["timestamp"] = self._time
        return record

    def _user(self, content: Json) -> JsonDict:
        return self._node("user", "message", {"role": "user", "content": content})

    def _prompt(self, message: UserMessage) -> JsonDict:
        only = message.content[0] if len(message.content) == 1 else None
        record = self._user(
            only.text if type(only) is TextContent else list(map(_lower_block, message.content))
        )
        if message.injected == "summary":
            record["isCompactSummary"] = True
        elif message.injected is not None:
            record["isMeta"] = True
        return record

    def _reminder(self, message: SystemMessage) -> JsonDict:
        text = "\n".join(block.as_text() or "" for block in message.content)
        text = text.replace("</system-reminder>", "<\\/system-reminder>")
        return self._user(f"<system-reminder>\n{text}\n</system-reminder>") | {"isMeta": True}

    def _result(self, message: ToolResultMessage) -> JsonDict:
        record = self._user([_lower_result(message.tool_call_id, message.result)])
        shown = shown_result(self._calls.pop(message.tool_call_id or "", {}), message.result)
        if shown is not None:
            record["toolUseResult"] = shown
        return record

    def _thought(self, block: ThinkingContent, path: str) -> JsonDict:
        """Unsigned thinking in a reply would be sent, and refused."""
        self._lowering.step(r.THINKING_TO_SCREEN, path)
        record = self._node("system", "content", f"Thinking: {block.text}")
        record |= _SHOWN_ONLY
        return record

    def _say(self, block: Content, message: AssistantMessage) -> None:
        self._said.append(wire := _lower_block(block))
        if wire["type"] == "tool_use":
            wire.setdefault("input", {})
            self._calls[wire["id"]] = wire
        elif wire["type"] in ("thinking", "redacted_thinking"):
            # Signed thinking is replayed only under the name of the model that wrote it.
            self._signer = message.model

    def _reply(self) -> JsonDict:
        """One record holds a whole reply, so that its parallel calls all lie on the chain."""
        unique = next(self._uuids)
        body = {
            "id": f"msg_{unique[:8]}0000{unique[24:]}",
            "type": "message",
            "role": "assistant",
            "content": self._said,
            "stop_reason": "tool_use" if self._calls else "end_turn",
            "stop_sequence": None,
            "usage": _NO_USAGE,
        }
        if model := self._signer or self._destination.model:
            body["model"] = model
        self._said, self._signer = [], None
        return self._node("assistant", "message", body)
