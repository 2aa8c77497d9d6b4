"""Writing a conversation as the records of an OpenCode export."""

from __future__ import annotations

from binascii import a2b_base64
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Final

from dragoman.agents.destination import Destination
from dragoman.agents.opencode.identity import Ids, session_id
from dragoman.agents.opencode.vocabulary import LEAVE_MODEL_OPEN, REMINDER, SUMMARY_MARK
from dragoman.agents.rules import THINKING_TO_SCREEN
from dragoman.agents.screen import excerpt
from dragoman.agents.times import to_milliseconds
from dragoman.history.labels import INJECTED_LABEL
from dragoman.ir import content as c
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UserMessage,
)
from dragoman.ir.json import JsonDict
from dragoman.lowering.lowering import FAILURE_MARK, Lowering
from dragoman.lowering.rules import DOCUMENT_TO_TEXT, FAILURE_TO_TEXT

_NO_TOKENS: Final = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}
"""Real counts would be another model's, and a large one makes OpenCode compact at once."""

_SHOWN_ONLY: Final = {"name": "MessageAbortedError", "data": {"message": "Shown, but not sent"}}
"""OpenCode sends another model's reasoning as text, unless it is all of an aborted reply."""

_USUAL_TYPES: Final = {"image": "image/png", "audio": "audio/wav", "video": "video/mp4"}
_SYNTHETIC: Final = {"synthetic": True}
_NEVER: Final = 1 << 53
_MESSAGES_SEARCHED: Final = 16
_TITLE_LENGTH: Final = 80


class Writer:
    """Holds back one step of a reply, since a call and its result make one part."""

    def __init__(self, destination: Destination, lowering: Lowering) -> None:
        self.destination, self.lowering = destination, lowering
        self.ids = Ids(destination)
        self.agent = "build" if destination.parent is None else "general"
        self.model = _model_of(destination)
        self.prompt_id = self.ids.next("msg")
        self._now = to_milliseconds(destination.time)
        # A conversion's time is when the conversation began. Only a handoff, which names a
        # provider, knows the present, and must keep every message ahead of the next prompt.
        self._latest = _NEVER if destination.provider is None else self._now
        self._time = 0
        self._path = {"cwd": destination.cwd or "", "root": destination.cwd or ""}
        self._thoughts: list[JsonDict] = []
        self._said: list[JsonDict] = []
        self._calls: dict[str | None, JsonDict] = {}

    def session(self, messages: Iterable[Message]) -> Iterator[JsonDict]:
        """All the records of a session that has no base."""
        remaining = iter(messages)
        opening = list(islice(remaining, _MESSAGES_SEARCHED))
        yield self.head({"title": _title_from(opening)})
        yield from self.records(chain(opening, remaining))

    def head(self, known: JsonDict) -> JsonDict:
        """The first record. The destination overrides what is `known` of the session."""
        destination = self.destination
        info: JsonDict = {"slug": "carried-over", "title": "", "version": "0", **known}
        info |= {"id": self.ids.session, "time": {"created": self._now, "updated": self._now}}
        if provider := self.model["providerID"]:
            info.setdefault("model", {"id": self.model["modelID"], "providerID": provider})
        else:
            self.lowering.step(LEAVE_MODEL_OPEN)
        if destination.title:
            info["title"] = destination.title
        if destination.cwd is not None:
            info["directory"] = destination.cwd
        if destination.parent is not None:
            info["parentID"] = session_id(destination.parent)
        if destination.call_id is not None:
            info["metadata"] = {**(info.get("metadata") or {}), "callID": destination.call_id}
        return {"info": info, "messages": []}

    def advance(self, time: int) -> int:
        """The time for the next message. OpenCode sorts by it, so it never goes back."""
        if time > self._time:
            self._time = min(time, self._latest)
        elif not self._time:
            self._time = self._now
        return self._time

    def records(self, messages: Iterable[Message]) -> Iterator[JsonDict]:
        answered = False
        for message in messages:
            if type(message) is ToolResultMessage:
                self._answer(message)
                answered = True
                continue
            if answered or type(message) is not AssistantMessage:
                yield from self._step()
                answered = False
            self.advance(to_milliseconds(message.timestamp) if message.timestamp else 0)
            if type(message) is AssistantMessage:
                self._hold(message)
            elif type(message) is UserMessage:
                yield self._prompt(self._given(message))
            elif type(message) is SystemMessage:
                yield self._prompt([_reminder(message)])
        yield from self._step()

    def _given(self, message: UserMessage) -> list[JsonDict]:
        """Synthetic text is not shown. A summary is, since it stands for all that came before."""
        mark: JsonDict = {}
        if message.injected is not None:
            mark = {"metadata": SUMMARY_MARK} if message.injected == "summary" else _SYNTHETIC
        parts: list[JsonDict] = []
        for index, block in enumerate(message.content):
            if not isinstance(block, c.Media):
                parts.append({"type": "text", "text": block.as_text() or "", **mark})
            elif (text := self._text_in(block, message.place.block(index))) is not None:
                parts.append({"type": "text", "text": text, **_SYNTHETIC})
            else:
                parts.append(_file(block))
        if mark and all(part["type"] == "file" for part in parts):
            parts.insert(0, {"type": "text", "text": INJECTED_LABEL.rstrip(), **mark})
        return parts

    def _text_in(self, media: c.Media, path: str) -> str | None:
        """OpenCode never sends a text file, only the text that it took from one."""
        if media.data is None or not (media.mime_type or "").startswith("text/"):
            return None
        try:
            text = a2b_base64(media.data).decode(errors="replace")
        except ValueError:
            text = media.data
        self.lowering.step(DOCUMENT_TO_TEXT, path)
        return text

    def _prompt(self, parts: list[JsonDict]) -> JsonDict:
        self.prompt_id = self.ids.next("msg")
        info = {
            "id": self.prompt_id,
            "sessionID": self.ids.session,
            "role": "user",
            "time": {"created": self._time},
            "agent": self.agent,
            "model": self.model,
        }
        return self._record(info, parts)

    def _hold(self, message: AssistantMessage) -> None:
        for index, block in enumerate(message.content):
            if type(block) is c.ToolUseContent:
                state = self._calls[block.id] = {"status": "pending", "input": block.arguments()}
                call = {"type": "tool", "tool": block.name, "callID": block.id, "state": state}
                self._said.append(call)
            elif type(block) is c.ThinkingContent:
                self.lowering.step(THINKING_TO_SCREEN, message.place.block(index))
                self._thoughts.append({"type": "reasoning", "text": block.text, "time": self._span})
            else:
                self._said.append({"type": "text", "text": block.as_text() or ""})

    @property
    def _span(self) -> JsonDict:
        return {"start": self._time, "end": self._time}

    def _answer(self, message: ToolResultMessage) -> None:
        result, state = message.result, self._calls[message.tool_call_id]
        texts, files = [], []
        for block in result.content:
            if not isinstance(block, c.Media):
                texts.append(block.as_text() or "")
            elif (inner := self._text_in(block, message.place.block(0))) is not None:
                texts.append(inner)
            else:
                files.append(_file(block))
        text = "\n".join(texts)
        state["time"] = self._span
        is_error = result.is_error and not files
        # The screen shows a command's output from here, and then its error.
        shown = {"output": "" if is_error else excerpt(result)}
        state["metadata"] = shown if message.tool_name == "bash" else {}
        if is_error:
            # Anthropic refuses a failure without text.
            state["status"], state["error"] = "error", text or FAILURE_MARK.rstrip()
            return
        if result.is_error:  # only a call that succeeded has room for files
            self.lowering.step(FAILURE_TO_TEXT, message.place.block(0))
            text = FAILURE_MARK + text
        state["status"], state["output"], state["title"] = "completed", text, ""
        if files:
            state["attachments"] = files

    def _step(self) -> list[JsonDict]:
        """The records of the step that was held back."""
        records = []
        if self._thoughts:
            records.append(self._reply(self._thoughts, "error", _SHOWN_ONLY))
            self._thoughts = []
        if self._said:
            reply = self._reply(self._said, "finish", "tool-calls" if self._calls else "stop")
            for state in self._calls.values():
                for file in state.get("attachments", ()):
                    self.ids.claim(file, reply["info"]["id"])
            records.append(reply)
            self._said, self._calls = [], {}
        return records

    def _reply(self, parts: list[JsonDict], ending: str, how: object) -> JsonDict:
        info = {
            "id": self.ids.next("msg"),
            "sessionID": self.ids.session,
            "role": "assistant",
            "parentID": self.prompt_id,
            "time": {"created": self._time, "completed": self._time},
            "agent": self.agent,
            "mode": self.agent,
            "providerID": self.model["providerID"],
            "modelID": self.model["modelID"],
            "path": self._path,
            "cost": 0,
            "tokens": _NO_TOKENS,
            ending: how,
        }
        return self._record(info, parts)

    def _record(self, info: JsonDict, parts: list[JsonDict]) -> JsonDict:
        for part in parts:
            self.ids.claim(part, info["id"])
        return {"info": info, "parts": parts}


def _model_of(destination: Destination) -> JsonDict:
    provider, model = destination.provider or "", destination.model or ""
    if not provider and "/" in model:
        provider, _, model = model.partition("/")
    return {"providerID": provider, "modelID": model}


def _title_from(opening: list[Message]) -> str:
    """OpenCode's picker shows nothing but titles, and makes one only on a first turn."""
    prompts = (m for m in opening if type(m) is UserMessage and m.injected is None)
    for message in chain(prompts, opening):
        words = c.text_of(message.content).removeprefix(INJECTED_LABEL)[:_TITLE_LENGTH].split()
        if title := "".join(filter(str.isprintable, " ".join(words))):
            return title
    return "Untitled"


def _reminder(message: SystemMessage) -> JsonDict:
    text = c.text_of(message.content).replace("</system-reminder>", "<\\/system-reminder>")
    return {"type": "text", "text": f"{REMINDER}\n{text}\n</system-reminder>", **_SYNTHETIC}


def _file(media: c.Media) -> JsonDict:
    mime_type = media.mime_type or _USUAL_TYPES.get(media.tag or "", "application/pdf")
    url = media.url if media.data is None else f"data:{mime_type};base64,{media.data}"
    name = media.name if type(media) is c.DocumentContent else None
    return {"type": "file", "mime": mime_type, "url": url} | ({"filename": name} if name else {})
