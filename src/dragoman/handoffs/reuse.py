"""Finding a session in the target agent that already holds a conversation, as it is now."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from dragoman import catalog
from dragoman.agents.store import SessionRef
from dragoman.errors import InputError
from dragoman.files import is_same_file
from dragoman.handoffs.archive import Archive
from dragoman.handoffs.changes import Change
from dragoman.handoffs.entry import Entry, Original
from dragoman.handoffs.recognition import shared_boundaries
from dragoman.handoffs.scan import Scan
from dragoman.handoffs.target import HandoffTarget
from dragoman.ir.extensions import Frozen


class Existing(Frozen, frozen=True):
    """A session that holds the whole history, and `later_messages` that were added there."""

    session: SessionRef
    later_messages: int = 0


def find_existing(
    original: Original, changes: dict[str, Change], target: HandoffTarget, archive: Archive
) -> Existing | None:
    """The session to resume in the place of a new copy, if the target has one and will find it.

    `changes` says, by entry id, what has become of the earlier originals.
    """
    for session in _unchanged_originals(original, changes, target, archive):
        if listed := target.listed(session):
            return Existing(listed)
    for entry in reversed(archive.entries.values()):
        if _was_same_handoff(entry, original, target) and (
            existing := _whole_copy(entry, target, archive)
        ):
            return existing
    return None


def _unchanged_originals(
    original: Original, changes: dict[str, Change], target: HandoffTarget, archive: Archive
) -> Iterator[SessionRef]:
    """The session itself and those that it came from, as far as they hold the same history."""

    def qualifies(each: Original) -> bool:
        return (
            each.session.tool == target.agent
            and each.history_digest == original.history_digest
            and is_same_file(each.cwd, target.cwd)
        )

    if target.translates_all(original.session):
        return
    if qualifies(original):
        yield original.session
    for entry in archive.ancestry(original.parent):
        if qualifies(entry.original) and changes[entry.id] is Change.NONE:
            yield entry.original.session


def _was_same_handoff(entry: Entry, original: Original, target: HandoffTarget) -> bool:
    return (
        entry.original.history_digest == original.history_digest
        and entry.copy.session.tool == target.agent
        and (entry.max_tokens, entry.last_prompts) == (target.max_tokens, target.last_prompts)
        and not entry.original.is_masked
        and entry.copy.fitted_to in (None, target.budget.tokens)
        and is_same_file(entry.cwd, target.cwd)
        and not _has_changed_subagents(entry, original.session)
    )


def _has_changed_subagents(entry: Entry, session: SessionRef) -> bool:
    """Whether a sub-agent of the session was written to after the entry was made from it."""
    if not session.id or session.id != entry.original.session.id:
        return False
    handed_at = datetime.fromisoformat(entry.time).timestamp()
    subagents = catalog.tool(session.tool).store().subagents(session)
    return any(subagent.modified > handed_at for subagent in subagents)


def _whole_copy(entry: Entry, target: HandoffTarget, archive: Archive) -> Existing | None:
    session = target.listed(entry.copy.session)
    if session is None:
        return None
    try:
        with target.store.open(session) as source:
            scan = Scan(target.agent, source, entry.copy.compactions)
            shared = shared_boundaries(scan, entry, archive)
    except InputError:
        return None
    if not shared or shared[-1].position != entry.original.end.position:
        return None
    return Existing(session, scan.fingerprint.message_count - shared[-1].messages)
