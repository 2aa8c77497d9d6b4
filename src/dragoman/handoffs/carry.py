"""One handoff, from finding out what is new to installing the result."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from itertools import chain, islice
from typing import Final

from msgspec.structs import replace

from dragoman import catalog
from dragoman.agents.adapter import AgentAdapter
from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.destination import Destination, canonical_time
from dragoman.agents.store import SessionRef
from dragoman.errors import InputError, RefusedError
from dragoman.formats import codec_for
from dragoman.handoffs import sidecars
from dragoman.handoffs.archive import ORIGINAL, Archive
from dragoman.handoffs.base import Base, base_for
from dragoman.handoffs.entry import VERSION, Boundary, Entry, Original, Product
from dragoman.handoffs.fitting import Plan
from dragoman.handoffs.history import START, History, Reading, recognise, replay
from dragoman.handoffs.recognition import Trace, is_prompt, words_of
from dragoman.handoffs.weights import Size, Weights
from dragoman.ir.conversation import Conversation, Message
from dragoman.ir.extensions import Frozen
from dragoman.ir.transcript import Transcript
from dragoman.lowering.lowering import DEFAULT_POLICY, Lowering
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.report import TranslationReport
from dragoman.wire.source import Source

_ENTRY_ID_LENGTH: Final = 12


class Handed(Frozen, frozen=True):
    """Where a conversation now is. It is not `new` if an earlier copy already told it all."""

    stored: SessionRef
    cwd: str
    arguments: list[str]
    report: TranslationReport
    remarks: list[str]
    new: bool = True

    @property
    def command(self) -> str:
        """What resumes the conversation from the present folder, for a shell."""
        command = shlex.join(self.arguments)
        return (
            command
            if _same_folder(self.cwd, os.getcwd())
            else f"cd {shlex.quote(self.cwd)} && {command}"
        )


def hand_off(
    stored: SessionRef,
    tool: str,
    *,
    new_id: str,
    now: str,
    cwd: str | None = None,
    max_tokens: int | None = None,
    policy: DegradePolicy = DEFAULT_POLICY,
) -> Handed:
    """Put a conversation where `tool` finds it, under the UUID `new_id`, dated `now`."""
    codec, archive = catalog.tool(tool), Archive()
    stored, source = _opened(stored)
    with source, archive.locked():
        original, reading = recognise(stored, source, archive, codec.target.issuers)
        if not original.end.position:
            raise RefusedError(f"{source.name} holds no conversation to hand off")
        head = reading.head
        destination = Destination(
            new_id, canonical_time(now, now), cwd or _folder_of(head), head.title
        )
        trip = _Trip(
            archive, original, source, codec, codec.store().configured(destination), max_tokens
        )
        return trip.earlier_copy() or trip.make(reading, Lowering(codec.target, policy))


def _opened(stored: SessionRef) -> tuple[SessionRef, Source]:
    """A conversation as a whole source. A file in a tool's folder counts as that tool's own."""
    source, codec = catalog.open_stored(stored), codec_for(stored.tool)
    if not isinstance(codec, TranscriptCodec):
        value = codec.read(source)
        if not isinstance(value, Transcript):
            return stored, source
        codec = catalog.tool(value.format)
        return replace(stored, tool=codec.name), codec.spool(value)
    if not stored.id:
        path = os.path.realpath(stored.path)
        stored = next(
            (each for each in codec.store().conversations() if os.path.realpath(each.path) == path),
            stored,
        )
    return stored, codec.self_contained(source)


def _folder_of(head: Conversation) -> str:
    usable = head.cwd is not None and os.path.isabs(head.cwd) and head.cwd.isprintable()
    return head.cwd if usable and head.cwd else os.getcwd()


def _same_folder(one: str | None, other: str) -> bool:
    return one is not None and "\0" not in one and os.path.realpath(one) == os.path.realpath(other)


class _Trip:
    def __init__(
        self,
        archive: Archive,
        original: Original,
        source: Source,
        codec: TranscriptCodec,
        destination: Destination,
        max_tokens: int | None,
    ) -> None:
        self._archive, self._original, self._source = archive, original, source
        self._codec, self._home = codec, codec.store()
        self._destination, self._max_tokens = destination, max_tokens
        self._cwd = destination.cwd or os.getcwd()
        self._id = destination.id.replace("-", "")[-_ENTRY_ID_LENGTH:]
        # Refitting within one tool is asked for only by a budget.
        self._refits = max_tokens is not None and original.stored.tool == codec.name

    def earlier_copy(self) -> Handed | None:
        """A conversation in the target that already tells this whole history."""
        state, entries = self._original.state, self._archive.entries.values()
        handed = (
            entry.product.stored
            for entry in reversed(entries)
            if (entry.original.state, entry.max_tokens) == (state, self._max_tokens)
            and entry.product.stored.tool == self._codec.name
            and _same_folder(entry.cwd, self._cwd)
            and self._home.exists(entry.product.stored)
        )
        originals = (
            each.stored
            for each in (
                self._original,
                *(e.original for e in self._archive.ancestry(self._original.parent)),
            )
            if each.state == state
            and not self._refits
            and _same_folder(each.cwd, self._cwd)
            and self._digest_now(each) == each.digest
        )
        stored = next(chain(originals, handed), None)
        if stored is None:
            return None
        remark = f"Nothing is new: {self._codec.toolset.agent} already has this conversation."
        return Handed(
            stored,
            self._cwd,
            self._home.resume_command(stored),
            TranslationReport(),
            [remark],
            new=False,
        )

    def _digest_now(self, original: Original) -> str | None:
        """The digest of an earlier original, if the target tool still has it."""
        stored = original.stored
        if stored.tool != self._codec.name or not stored.id:
            return None
        present = next((each for each in self._home.conversations() if each.id == stored.id), None)
        if present is None:
            return None
        try:
            with self._home.open(present) as source:
                return Trace(replay(stored.tool, source, original.compactions).messages).digest
        except InputError:
            return None

    def make(self, reading: Reading, lowering: Lowering) -> Handed:
        head = reading.head
        archive, home, destination = self._archive, self._home, self._destination
        stored = home.locate(destination)
        try:
            archive.keep(self._id, ORIGINAL, self._source.chunks())
            original = sidecars.keep(archive, self._id, self._original, self._source, head.id)
            history = History(archive, self._id, original, self._source)
            base = None if self._refits else base_for(history, self._codec)
            extras = sidecars.Sidecars(archive, history, base, self._codec, destination, lowering)
            linked = replace(destination, subagents=extras.by_call)
            plan = self._plan(history, base, reading.weights)
            written, product = self._written(history, base, plan, linked, lowering)
            product = extras.noted_in(product)
            time, budget = destination.time, self._max_tokens
            archive.commit(
                Entry(VERSION, self._id, time, self._cwd, original, product, head.title, budget)
            )
            with written, extras.installed(stored):
                remarks = home.install(destination, written.chunks())
        except BaseException:
            if not home.exists(stored):
                archive.remove(self._id)
            raise
        remarks = [*self._remarks(history, base), *remarks]
        return Handed(stored, self._cwd, home.resume_command(stored), lowering.report, remarks)

    def _written(
        self,
        history: History,
        base: Base | None,
        plan: Plan,
        destination: Destination,
        lowering: Lowering,
    ) -> tuple[Source, Product]:
        """The new conversation's bytes, and the marks by which its turns will be recognised."""
        codec, start = self._codec, START if base is None else base.end
        adapter = AgentAdapter(codec.toolset, lowering)
        prompts: list[tuple[str, int]] = []
        messages = self._fitted(history, start.position, plan, adapter, prompts, lowering)
        if base is None:
            messages = adapter.with_note(adapter.lowered(messages))
        else:
            messages = adapter.lowered(base.without_repeated_ids(messages, lowering))
            if not base.has_note():
                messages = adapter.with_note(messages, only_if_needed=True)
        records = codec.compose(
            destination, messages, lowering, None if base is None else base.source
        )
        written = Source.spool(codec.encode(records), "the new conversation")
        compactions = 0 if base is None else base.stay.original.compactions
        reading = Reading(codec.name, written, compactions, codec.target.issuers)
        trace = reading.trace
        kept = () if base is None else base.stay.original.boundaries
        boundaries = [
            *(each for each in kept if each.messages < start.messages),
            *_aligned(trace, start.messages, prompts),
            Boundary(len(trace), history.length),
        ]
        marks = tuple(map(trace.mark, boundaries))
        return written, Product(self._home.locate(destination), compactions, marks, reading.opening)

    def _fitted(
        self,
        history: History,
        start: int,
        plan: Plan,
        adapter: AgentAdapter,
        prompts: list[tuple[str, int]],
        lowering: Lowering,
    ) -> Iterator[Message]:
        """The messages to translate. Each prompt's words and position are added to `prompts`."""

        def command(first: int, last: int) -> str:
            span = f"{start + first + 1}" + (f"-{start + last + 1}" if last > first else "")
            return f"dragoman archive show {self._id} {span}"

        messages = chain.from_iterable(
            map(adapter.with_native_tools, history.parts(start, lowering))
        )
        for index, message in plan.applied(messages, command, lowering):
            if is_prompt(message):
                prompts.append((words_of(message), start + index))
            yield message

    def _plan(self, history: History, base: Base | None, own: Weights) -> Plan:
        """Original records are never cut, so new turns get the rest of the budget, or a quarter."""
        budget = Size(self._max_tokens or self._home.token_budget, self._home.item_budget)
        if base is None:
            return Plan(history.weights(0, own), budget)
        room = Size(
            max(budget.tokens - base.size.tokens, budget.tokens // 4),
            max(budget.items - base.size.items, budget.items // 4),
        )
        return Plan(history.weights(base.end.position, own), room)

    def _remarks(self, history: History, base: Base | None) -> Iterator[str]:
        agent = self._codec.toolset.agent
        if not os.path.isdir(self._cwd):
            yield f"Its folder {self._cwd} does not exist here; --cwd moves it to another."
        if base is None or base.stay is history.stays[-1]:
            return
        original = base.stay.original
        yield f"Restored {base.end.messages} messages as {agent} first wrote them."
        if self._digest_now(original) not in (None, original.digest):
            yield f"This is a branch: the original, {original.stored.id}, has moved on since."


def _aligned(trace: Trace, start: int, prompts: list[tuple[str, int]]) -> Iterator[Boundary]:
    """A boundary at each written prompt that reads back as one."""
    words, passed = [each for each, _ in prompts], 0
    for index, said in trace.prompts.items():
        if index >= start and said in islice(words, passed, None):
            passed = words.index(said, passed) + 1
            yield Boundary(index, prompts[passed - 1][1])
