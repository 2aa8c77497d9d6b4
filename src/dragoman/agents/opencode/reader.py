"""The conversation in an OpenCode export."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Final

from dragoman.agents.opencode import vocabulary as v
from dragoman.agents.opencode.document import MESSAGES, NAME
from dragoman.agents.opencode.session import Attachment, Entry, Part, decode_session
from dragoman.agents.opencode.timeline import Timeline
from dragoman.agents.opencode.tools import TOOLSET
from dragoman.agents.replay import (
    Replay,
    Voice,
    by_voice,
    report_withheld,
    without_failure_mark,
)
from dragoman.agents.state import Mode, SessionState
from dragoman.agents.times import to_timestamp
from dragoman.ir import content as c
from dragoman.ir.content import Content, TextContent, ToolResult
from dragoman.ir.conversation import (
    AssistantMessage,
    Conversation,
    Message,
    StopReason,
    ToolResultMessage,
    Usage,
    UserMessage,
)
from dragoman.ir.place import Place
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.rewrites import media_of_type
from dragoman.lowering.rules import ANSWER_OPEN_CALL
from dragoman.wire.source import Source

# What OpenCode tells the model in place of a part or of its output.
_STAND_INS: Final = {
    "compaction": "What did we do so far?",
    "subtask": "The following tool was executed by the user",
}
_CLEARED: Final = "[Old tool result content cleared]"
_INTERRUPTED: Final = "[Tool execution was interrupted]"

_QUOTED_FILES: Final = ("text/plain", "application/x-directory")
"""Files that are not sent, since synthetic texts beside them hold their content."""

_SILENT_PARTS: Final = ("step-start", "step-finish", "text")
"""Parts of a reply that have nothing to withhold: its bounds, and a text that is empty."""

_ABORTED: Final = "MessageAbortedError"
UNTITLED: Final = r"(New|Child) session - [\dT:.-]{23}Z"


def replay(source: Source, lowering: Lowering, compactions: int | None = None) -> Replay:
    session = decode_session(source, lowering)
    timeline = Timeline(session, lowering)
    live, count = timeline.live(compactions)
    info = session.info
    head = Conversation(
        origin=NAME,
        id=info.id or None,
        title=info.title if info.title and not re.fullmatch(UNTITLED, info.title) else None,
        cwd=info.directory or None,
        started=to_timestamp(info.time.created or None),
    )
    messages = _Reader(timeline, lowering).messages(session.messages, live)
    agents = (session.messages[index].info.agent for index in reversed(live))
    agent = next((name for name in agents if name not in (None, "compaction")), None)
    state = SessionState(Mode.PLAN if agent == "plan" else None)
    return Replay(head, messages, TOOLSET, count, state)


class _Reader:
    """Each message that it gives is a run of neighbouring parts, so its place finds each block."""

    def __init__(self, timeline: Timeline, lowering: Lowering) -> None:
        self._timeline, self._lowering = timeline, lowering
        self._withheld = timeline.withheld

    def messages(self, entries: Sequence[Entry], live: list[int]) -> Iterator[Message]:
        for index in live:
            entry = entries[index]
            role = entry.info.role
            if role == "assistant" and (entry.info.error.name is None or is_cut_short(entry)):
                yield from self._reply(entry, index)
            elif role == "user":
                yield from self._prompt(entry, index)
            else:
                self._withheld["failed reply" if role == "assistant" else role] += 1
        report_withheld(self._withheld, len(live), self._lowering)

    def _prompt(self, entry: Entry, index: int) -> Iterator[Message]:
        runs: list[tuple[Voice, int, list[Content]]] = []
        following = None
        for position in self._timeline.positions(index):
            part = entry.parts[position]
            block = _given(part)
            if block is None:
                self._withheld[f"{'ignored ' if part.ignored else ''}{part.type} part"] += 1
                continue
            voice = _voice_of_file(entry) if part.type == "file" else voice_of(part)
            if position != following or voice != runs[-1][0]:
                runs.append((voice, position, []))
            runs[-1][2].append(block)
            following = position + 1
        time = to_timestamp(entry.info.time.created or None)
        for voice, first, blocks in runs:
            place = Place(MESSAGES, index, "/parts", first)
            run = UserMessage(tuple(blocks), id=entry.info.id or None, timestamp=time, place=place)
            yield from by_voice(run, _without_markup, self._lowering, voice)

    def _reply(self, entry: Entry, index: int) -> list[Message]:
        """Older versions put several steps into one message. Results follow their own step."""
        time = to_timestamp(entry.info.time.created or None)
        messages: list[Message] = []
        results: list[Message] = []
        blocks: list[Content] = []
        first = 0
        for position in self._timeline.positions(index):
            part = entry.parts[position]
            kind = part.type
            block: Content
            if kind == "tool":
                signature = part.metadata and v.opaque_in(part.metadata)
                block = c.ToolUseContent(
                    part.call_id, part.tool, part.state.input, signature=signature or None
                )
                place = Place(MESSAGES, index, "/parts", position)
                result = self._result(part, place)
                results.append(
                    ToolResultMessage(part.call_id, result, part.tool, timestamp=time, place=place)
                )
            elif kind == "text" and (part.text or v.opaque_in(part.metadata)):
                block = TextContent(part.text, signature=v.opaque_in(part.metadata))
            elif kind == "reasoning":
                block = _thought(part, blocks)
            else:
                if kind == "step-start" and results:
                    messages += (_said(entry, blocks, index, first, time), *results)
                    blocks, results = [], []
                elif kind not in _SILENT_PARTS:
                    self._withheld[f"{kind} part"] += 1
                continue
            if not blocks:
                first = position
            elif position != first + len(blocks):
                messages.append(_said(entry, blocks, index, first, time))
                blocks, first = [], position
            blocks.append(block)
        if blocks:
            messages.append(_said(entry, blocks, index, first, time))
        return messages + results

    def _result(self, part: Part, place: Place) -> ToolResult:
        state = part.state
        outcome = state.metadata
        if state.status == "completed":
            # A command that fails is "completed" too.
            failed = part.tool == "bash" and bool(outcome.exit)
            if state.time.compacted:
                self._lowering.step(v.WITHHOLD_PRUNED_OUTPUT, place.block(0), part.tool)
                return ToolResult((TextContent(_CLEARED),), failed)
            if not state.attachments:
                return ToolResult((TextContent(state.output),), failed)
            result = ToolResult(self._with_attachments(state.output, state.attachments), failed)
            return without_failure_mark(result) or result
        if state.status == "error":
            was_cut = outcome.interrupted is True and type(outcome.output) is str
            result = ToolResult((TextContent(outcome.output if was_cut else state.error),), True)
            return without_failure_mark(result) or result
        self._lowering.step(ANSWER_OPEN_CALL, place.block(0), part.call_id or part.tool)
        return ToolResult((TextContent(_INTERRUPTED),), True)

    def _with_attachments(self, text: str, files: Sequence[Attachment]) -> tuple[Content, ...]:
        sent = [_media(file) for file in files if file.url.startswith("data:")]
        self._withheld["linked attachment"] += len(files) - len(sent)
        return (TextContent(text), *sent) if text else tuple(sent)


def is_cut_short(entry: Entry) -> bool:
    """Whether a reply with an error is sent all the same: it was stopped once it had begun."""
    begun = any(part.type not in ("step-start", "reasoning") for part in entry.parts)
    return begun and entry.info.error.name == _ABORTED


def _said(
    entry: Entry, blocks: list[Content], index: int, first: int, time: str | None
) -> AssistantMessage:
    info = entry.info
    tokens = info.tokens
    output = tokens.output and tokens.output + (tokens.reasoning or 0)
    return AssistantMessage(
        tuple(blocks),
        v.FINISHES.lift(info.finish) if info.error.name is None else StopReason.CANCELLED,
        info.model_id or None,
        Usage(tokens.input, output, tokens.cache.read, tokens.cache.write, tokens.reasoning),
        id=info.id or None,
        timestamp=time,
        place=Place(MESSAGES, index, "/parts", first),
    )


def _thought(part: Part, earlier: list[Content]) -> Content:
    signature = v.opaque_in(part.metadata)
    if signature is None:
        redacted = v.opaque_in(part.metadata, v.REDACTIONS)
        return c.RedactedThinkingContent(redacted) if redacted else c.ThinkingContent(part.text)
    # Each paragraph of one Responses item repeats that item's payload.
    for block in earlier:
        if type(block) is c.ThinkingContent and block.signature == signature:
            return c.ThinkingContent(part.text)
    return c.ThinkingContent(part.text, signature=signature)


def _given(part: Part) -> Content | None:
    """What the model is sent for a part of a user's message."""
    if part.type == "text":
        return TextContent(part.text) if part.text and not part.ignored else None
    if part.type == "file":
        return None if part.mime in _QUOTED_FILES else _media(part)
    return TextContent(_STAND_INS[part.type]) if part.type in _STAND_INS else None


def _media(file: Attachment) -> Content:
    mime_type, url = file.mime or None, file.url
    header, _, data = url.partition(",")
    is_inline = header.startswith("data:") and header.endswith(";base64")
    if not is_inline and not url.startswith(("https://", "http://")):
        return c.ResourceLinkContent(url, file.filename or "file", mime_type=mime_type)
    body, link = (data, None) if is_inline else (None, url)
    kind = media_of_type(mime_type)
    if issubclass(kind, c.ImageContent | c.AudioContent | c.VideoContent):
        return kind(body, mime_type, link)
    return c.DocumentContent(body, mime_type, link, name=file.filename)


def voice_of(part: Part) -> Voice:
    if part.type != "text":
        return "notice"
    if part.metadata == v.SUMMARY_MARK:
        return "summary"
    if not part.synthetic:
        return "person"
    from_editor = type(part.metadata) is dict and part.metadata.get("kind") == "editor_context"
    return "context" if part.text.startswith(v.REMINDER) and not from_editor else "notice"


def _voice_of_file(entry: Entry) -> Voice:
    """A file bears no mark of its own. It is the person's unless only the tool speaks beside it."""
    voices = {voice_of(part) for part in entry.parts if part.type == "text"} - {"context"}
    if not voices or "person" in voices:
        return "person"
    return "summary" if "summary" in voices else "notice"


def _without_markup(text: str) -> Voice:
    """OpenCode marks who speaks on a part, never in its text."""
    return "person"
