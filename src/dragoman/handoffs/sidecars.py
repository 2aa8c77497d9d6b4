"""What goes beside a new transcript: its sub-agents' sessions, and files such as long outputs."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from dragoman import catalog
from dragoman.agents.adapter import AgentAdapter
from dragoman.agents.destination import Destination, uuid_from
from dragoman.agents.rules import KEEP_FOR_RETURN
from dragoman.agents.store import SessionRef, write_private
from dragoman.files import chunks_of, stays_within_its_folder
from dragoman.handoffs.archive import Archive, CannotRestoreError, side_file_name, subagent_name
from dragoman.handoffs.entry import Copy
from dragoman.handoffs.history import History, Segment
from dragoman.handoffs.restoring import Restored
from dragoman.handoffs.saving import describe_subagent
from dragoman.handoffs.scan import count_in, replay
from dragoman.handoffs.target import HandoffTarget
from dragoman.ir.json import Json
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source


class Sidecars:
    """The sidecars of one new session.

    The sub-agents are translated when this is made, so that a refusal comes before any writing.
    """

    def __init__(
        self,
        archive: Archive,
        history: History,
        restored: Restored | None,
        target: HandoffTarget,
        destination: Destination,
        lowering: Lowering,
    ) -> None:
        self._archive, self._history, self._restored = archive, history, restored
        self._codec, self._store = target.codec, target.store
        self._destination, self._lowering = destination, lowering
        self._shared_files = {} if restored is None else self._codec.shared_files(restored.source)
        self.remarks: list[str] = []

        segments = history.segments
        later = segments if restored is None else segments[segments.index(restored.segment) + 1 :]
        for segment in later:
            if files := segment.original.side_files:
                lowering.step(KEEP_FOR_RETURN, "", "files beside the transcript", len(files))
        if restored is not None and restored.segment.original.side_files_hold_subagents:
            segments = later
        self._subagents = [each for segment in segments for each in self._translated(segment)]

    @property
    def subagents_by_call(self) -> dict[str, Destination]:
        return {child.call_id: child for child, _ in self._subagents if child.call_id}

    def recorded_in(self, copy: Copy) -> Copy:
        """The copy, with what is needed to recognise its sub-agents later."""
        written = [
            describe_subagent(self._codec, Source.of(data), None) for _, data in self._subagents
        ]
        return replace(
            copy,
            subagent_ids=tuple(self._store.locate(child).id for child, _ in self._subagents),
            subagent_digests=tuple(each.digest for each in written),
            subagent_full_digests=tuple(each.full_digest or "" for each in written),
        )

    def _translated(self, segment: Segment) -> Iterator[tuple[Destination, bytes]]:
        parent = self._destination
        for number, subagent in enumerate(segment.original.subagents):
            if not self._store.agent.has_subagents:
                self._lowering.step(KEEP_FOR_RETURN, "", "a sub-agent's conversation")
                continue
            child_id = uuid_from(f"{parent.id} {segment.entry_id} {number}".encode())
            child = replace(
                parent, id=child_id, title=subagent.title, parent=parent, call_id=subagent.call_id
            )
            with self._archive.open(segment.entry_id, subagent_name(number)) as source:
                records = self._records(segment.original.session.tool, source, child)
                yield child, b"".join(self._codec.encode(records))

    def _records(self, agent: str, source: Source, child: Destination) -> Iterator[Json]:
        codec, lowering = self._codec, self._lowering
        if agent == codec.name and codec.variant_for(source) is codec:
            self._shared_files |= codec.shared_files(source)
            return codec.compose(child, (), lowering, source)
        messages = AgentAdapter(codec.toolset, lowering).whole(
            replay(agent, source, None, lowering)
        )
        return codec.compose(child, messages, lowering)

    @contextmanager
    def installed(self, session: SessionRef) -> Iterator[None]:
        """Write the sidecars, and remove them again if the block fails to write `session`.

        They go first where the agent allows: no picker lists them, and so the session never
        appears without them.
        """
        written: list[Path] = []
        try:
            for name, path, chunks in self._side_files(session):
                try:
                    write_private(path, chunks)
                    written.append(path)
                except CannotRestoreError as damage:
                    self.remarks.append(f"The file {name} is not restored: {damage}.")
            if not self._store.needs_parent_first:
                self._install_subagents()
            yield
            if self._store.needs_parent_first:
                self._install_subagents()
        except BaseException:
            if not self._store.exists(session):
                self._remove(session, written)
            raise

    def _install_subagents(self) -> None:
        for child, data in self._subagents:
            self._store.install(child, [data])

    def _side_files(self, session: SessionRef) -> Iterator[tuple[str, Path, Iterator[bytes]]]:
        """The name, new path and content of each file that goes with the restored records."""
        if self._restored is None:
            return
        segment = self._restored.segment
        present = self._present_side_files(segment)
        for number, name in enumerate(segment.original.side_files):
            path = self._shared_files.get(name)
            if path is None and stays_within_its_folder(name):
                path = self._store.side_path(session, name)
            if (
                path is None
                or path.exists()
                or self._belongs_to_removed_turns(name, self._restored)
            ):
                continue
            if name in present:
                yield name, path, chunks_of(present[name])
            else:
                yield name, path, self._archive.read(segment.entry_id, side_file_name(number))

    def _present_side_files(self, segment: Segment) -> dict[str, Path]:
        """The original's own files, which the user may have edited since they were archived.

        None count once the original has moved on, since its agent may then have changed them.
        """
        session = segment.original.session
        now = (
            catalog.find_session(session.tool, session.id) if segment.original.side_files else None
        )
        is_untouched = now is not None and now.modified == session.modified
        return self._store.side_files(session) if is_untouched else {}

    def _belongs_to_removed_turns(self, name: str, restored: Restored) -> bool:
        """Whether only turns that were since rewound or edited mention the file."""
        whole, mention = (
            self._history.source_of(restored.segment),
            PurePosixPath(name).name.encode(),
        )
        if restored.source is whole:
            return False
        return count_in(whole, mention) > 0 and count_in(restored.source, mention) == 0

    def _remove(self, session: SessionRef, written: list[Path]) -> None:
        subagent_paths = {self._store.locate(child).path for child, _ in self._subagents}
        # A path that a sub-agent shares with its parent is a database of many sessions.
        for path in (*written, *map(Path, subagent_paths - {session.path})):
            path.unlink(missing_ok=True)
        if (folder := self._store.side_folder(session)) is not None:
            shutil.rmtree(folder, ignore_errors=True)
