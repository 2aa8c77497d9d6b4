"""One handoff, from reading the original to installing the copy."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Final

from msgspec.structs import replace

import dragoman
from dragoman import catalog
from dragoman.agents.destination import Destination, canonical_time
from dragoman.agents.note import NOTE_MARK
from dragoman.agents.store import SessionRef
from dragoman.errors import RefusedError, UsageError
from dragoman.handoffs.archive import CHECKSUMS, Archive, CannotRestoreError
from dragoman.handoffs.changes import Change, change_in_original
from dragoman.handoffs.entry import VERSION, Entry, Original
from dragoman.handoffs.history import History
from dragoman.handoffs.recognition import Descent, describe_original, find_descent
from dragoman.handoffs.restoring import Restored, find_restorable
from dragoman.handoffs.result import HandoffResult
from dragoman.handoffs.reuse import Existing, find_existing
from dragoman.handoffs.saving import save_original
from dragoman.handoffs.scan import OpenSession, Scan, count_in
from dragoman.handoffs.sidecars import Sidecars
from dragoman.handoffs.target import LEAST_MAX_TOKENS, HandoffTarget
from dragoman.handoffs.writing import CopyWriter
from dragoman.lowering.lowering import DEFAULT_POLICY, Lowering
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.report import TranslationReport

_ENTRY_ID_LENGTH: Final = 12


def handoff(
    conversation: str | os.PathLike[str] | SessionRef,
    *,
    to: str,
    cwd: str | os.PathLike[str] | None = None,
    max_tokens: int | None = None,
    profile: str | None = None,
    policy: DegradePolicy = DEFAULT_POLICY,
    new_id: str | None = None,
    now: str | None = None,
) -> HandoffResult:
    """Put a conversation where the agent `to` finds it. The source is not changed.

    `conversation` is a session's id, the start of one, or a file. `cwd` moves it to another folder,
    `max_tokens` replaces the budget that it is fitted to, and `profile` names a set of the agent's
    settings. The copy gets a random UUID and the present time, unless `new_id` and `now` are given.
    """
    codec = catalog.tool(to)
    if cwd is not None and not os.path.isdir(cwd):
        raise UsageError(f"cannot move the conversation to {os.fspath(cwd)}: it is not a folder")
    if max_tokens is not None and max_tokens < LEAST_MAX_TOKENS:
        raise UsageError(f"max_tokens must be at least {LEAST_MAX_TOKENS}, not {max_tokens}")
    if not isinstance(conversation, SessionRef):
        conversation = catalog.resolve(conversation)

    session, source = catalog.open_whole(conversation)
    with source:
        last_reply = catalog.activity(session).last_reply
        scan = Scan(session.tool, source, issuers=codec.target.issuers)
        opened = OpenSession(session, source, scan, last_reply)
        folder = _usable_folder(scan.head.cwd) if cwd is None else os.path.realpath(cwd)
        target = HandoffTarget(codec.name, profile, folder, max_tokens)
        with (archive := Archive()).locked():
            now = now or datetime.now(UTC).isoformat()
            identity = Destination(new_id or str(uuid.uuid4()), canonical_time(now, now), folder)
            return _Handoff(archive, opened, target, identity, policy).run()


def _usable_folder(recorded: str | None) -> str:
    is_usable = recorded is not None and os.path.isabs(recorded) and recorded.isprintable()
    return recorded if recorded and is_usable else os.getcwd()


class _Handoff:
    """The steps of one handoff, which run while the archive is locked."""

    def __init__(
        self,
        archive: Archive,
        opened: OpenSession,
        target: HandoffTarget,
        identity: Destination,
        policy: DegradePolicy,
    ) -> None:
        self._archive, self._target, self._policy = archive, target, policy
        self._opened = opened
        self._destination = target.store.configured(identity)
        self._entry_id = identity.id.replace("-", "")[-_ENTRY_ID_LENGTH:]

    def run(self) -> HandoffResult:
        """Hand over the whole history if the archive gives it, or else the session's own turns."""
        remarks = []
        try:
            descent = find_descent(self._opened, self._archive)
            if descent is None and self._may_come_from_unreadable_entry():
                raise CannotRestoreError("the handoff that it came from may be a damaged one")
            result = self._hand_over(descent)
        except CannotRestoreError as reason:
            result = self._hand_over(descent=None)
            remarks.append(
                f"Nothing is restored from the archive, because {reason}. "
                "The turns that this session itself holds are handed over."
            )
        if not os.path.isdir(result.cwd):
            remarks.append(
                f"Its folder {result.cwd} does not exist here; --cwd moves it to another."
            )
        return replace(result, remarks=[*remarks, *result.remarks])

    def _may_come_from_unreadable_entry(self) -> bool:
        return (
            bool(self._archive.unreadable) and count_in(self._opened.source, NOTE_MARK.encode()) > 0
        )

    def _hand_over(self, descent: Descent | None) -> HandoffResult:
        original = describe_original(self._opened, descent)
        if original.end.position == 0:
            raise RefusedError(f"{self._opened.source.name} holds no conversation to hand off")
        changes = self._changes_in_earlier_originals(original)
        if existing := find_existing(original, changes, self._target, self._archive):
            return self._result_for(existing)
        title = self._opened.scan.title or (
            descent.parent.title if descent and descent.is_whole else None
        )
        destination = replace(self._destination, title=title)
        session = self._target.store.locate(destination)
        try:
            return self._make_copy(original, changes, destination)
        except BaseException:
            if not self._target.store.exists(session):
                self._archive.remove([self._entry_id])
            raise

    def _changes_in_earlier_originals(self, original: Original) -> dict[str, Change]:
        """By entry id. What the user has removed from one of them must not come back."""
        changes = {}
        for entry in self._archive.ancestry(original.parent):
            changes[entry.id] = change_in_original(entry, self._archive)
            if changes[entry.id] is Change.EDITED:
                raise CannotRestoreError(f"the original, {entry.original.session.id}, was edited")
        return changes

    def _result_for(self, existing: Existing) -> HandoffResult:
        target = self._target
        remarks = [f"Nothing is new: {target.title} already has this conversation."]
        if existing.later_messages:
            remarks.append(f"That copy has moved on since, by {existing.later_messages} messages.")
        command = target.store.resume_command(existing.session)
        report = TranslationReport()
        return HandoffResult(existing.session, target.cwd, command, report, remarks, new=False)

    def _make_copy(
        self, original: Original, changes: dict[str, Change], destination: Destination
    ) -> HandoffResult:
        archive, target, entry_id = self._archive, self._target, self._entry_id
        opened, lowering = self._opened, Lowering(target.codec.target, self._policy)

        archive.begin(entry_id)
        original = save_original(archive, entry_id, original, opened)
        history = History(archive, entry_id, original, opened.source)
        restored = None if target.refits(opened.session) else find_restorable(history, target.codec)

        sidecars = Sidecars(archive, history, restored, target, destination, lowering)
        sizes = opened.scan.with_compactions(original.compactions).sizes
        writer = CopyWriter(history, sizes, restored, target, lowering)
        written = writer.write(replace(destination, subagents=sidecars.subagents_by_call))

        # The entry comes first, so that no copy is ever without its archived original.
        similar = (original.parent, CHECKSUMS) if original.parent else None
        archive.add(entry_id, CHECKSUMS, lambda: [written.checksums], similar)
        entry = archive.commit(
            Entry(
                version=VERSION,
                id=entry_id,
                time=destination.time,
                cwd=target.cwd,
                original=original,
                copy=sidecars.recorded_in(written.copy),
                title=destination.title,
                max_tokens=target.max_tokens,
                release=dragoman.__version__,
            )
        )
        session = entry.copy.session
        with written.transcript, sidecars.installed(session):
            install_remarks = target.store.install(destination, written.transcript.chunks())
        with suppress(OSError):  # The handoff is done; without this, its own time stands in.
            copy = replace(entry.copy, last_reply=catalog.activity(session).last_reply)
            archive.update(replace(entry, copy=copy))

        remarks = [
            *self._remarks_on_return(restored, changes),
            *written.remarks,
            *sidecars.remarks,
            *install_remarks,
        ]
        command = target.store.resume_command(session)
        return HandoffResult(session, target.cwd, command, lowering.report, remarks)

    def _remarks_on_return(
        self, restored: Restored | None, changes: dict[str, Change]
    ) -> Iterator[str]:
        if restored is None or restored.segment.entry_id == self._entry_id:
            return
        yield f"Restored {restored.end.messages} messages as {self._target.title} first wrote them."
        if changes[restored.segment.entry_id] is Change.MOVED_ON:
            original_id = restored.segment.original.session.id
            yield f"This is a branch: the original, {original_id}, has moved on since."
