"""What lies beside a transcript: the conversations of its sub-agents, and stored output."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from dragoman.agents import rules as r
from dragoman.agents.adapter import AgentAdapter
from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.destination import Destination, uuid_from
from dragoman.agents.store import SessionRef, write_private
from dragoman.formats import codec_for
from dragoman.handoffs.archive import Archive, side_name, subagent_name
from dragoman.handoffs.base import Base
from dragoman.handoffs.entry import NO_DIGEST, Original, Product, Subagent
from dragoman.handoffs.history import History, HistorySegment, replay
from dragoman.handoffs.recognition import Trace
from dragoman.ir.json import Json
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source


def chunks_of(path: Path) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from iter(partial(file.read, 1 << 20), b"")


def keep(
    archive: Archive, entry_id: str, original: Original, source: Source, conversation_id: str | None
) -> Original:
    """Copy an original's companions to the archive, but no sub-agent that it holds already."""
    codec = codec_for(original.stored.tool)
    if not isinstance(codec, TranscriptCodec):
        return original
    home = codec.store()
    stored = replace(original.stored, id=original.stored.id or conversation_id or "")
    files, shared = home.side_files(stored), codec.shared_files(source)
    children = home.subagents(stored)
    calls = codec.calls_by_subagent(source) if children else {}
    earlier = list(archive.ancestry(original.parent))
    handed = {child for entry in earlier for child in entry.product.subagents}
    restored = {files.get(name) for entry in earlier for name in entry.original.side_files}
    known = {digest for entry in earlier for digest in entry.subagent_digests}
    subagents: list[Subagent] = []
    for child in children:
        with codec.self_contained(home.open(child)) as told:
            shared |= codec.shared_files(told)
            title, digest = _identity(codec, told)
            is_new = child.id not in handed and Path(child.path) not in restored
            if is_new or known.isdisjoint((digest, NO_DIGEST)):
                archive.keep(entry_id, subagent_name(len(subagents)), told.chunks())
                subagents.append(Subagent(child.call_id or calls.get(child.id), title, digest))
    files |= {name: path for name, path in shared.items() if path.is_file()}
    for number, path in enumerate(files.values()):
        archive.keep(entry_id, side_name(number), chunks_of(path))
    beside = any(Path(child.path) in files.values() for child in children)
    return replace(
        original, subagents=tuple(subagents), side_files=tuple(files), side_holds_subagents=beside
    )


def _identity(codec: TranscriptCodec, source: Source) -> tuple[str | None, str]:
    """A sub-agent's title, and a digest that changes when it is continued."""
    whole = replay(codec.name, source, 0)
    return whole.head.title, Trace(whole.messages).digest


class Sidecars:
    """Those of a handed-over conversation. They are made ready first, in case one is refused."""

    def __init__(
        self,
        archive: Archive,
        history: History,
        base: Base | None,
        codec: TranscriptCodec,
        destination: Destination,
        lowering: Lowering,
    ) -> None:
        self._archive, self._base, self._codec = archive, base, codec
        self._destination, self._lowering = destination, lowering
        self._home = codec.store()
        self._shared = {} if base is None else codec.shared_files(base.source)
        stays = history.stays
        later = stays if base is None else stays[stays.index(base.stay) + 1 :]
        for stay in later:
            if files := stay.original.side_files:
                lowering.step(r.KEEP_FOR_RETURN, "", "files beside the transcript", len(files))
        if base is not None and base.stay.original.side_holds_subagents:
            stays = later
        self._subagents = [ready for stay in stays for ready in self._prepared(stay)]

    @property
    def by_call(self) -> dict[str, Destination]:
        return {child.call_id: child for child, _ in self._subagents if child.call_id}

    def noted_in(self, product: Product) -> Product:
        ids = tuple(self._home.locate(child).id for child, _ in self._subagents)
        written = (Source.of(b"".join(chunks)) for _, chunks in self._subagents)
        digests = tuple(_identity(self._codec, source)[1] for source in written)
        return replace(product, subagents=ids, subagent_digests=digests)

    def _prepared(self, stay: HistorySegment) -> Iterator[tuple[Destination, list[bytes]]]:
        parent = self._destination
        for number, subagent in enumerate(stay.original.subagents):
            if not self._home.has_subagents:
                self._lowering.step(r.KEEP_FOR_RETURN, "", "a sub-agent's conversation")
                continue
            child_id = uuid_from(f"{parent.id} {stay.entry_id} {number}".encode())
            child = replace(
                parent, id=child_id, title=subagent.title, parent=parent, call_id=subagent.call_id
            )
            with self._archive.open(stay.entry_id, subagent_name(number)) as source:
                records = self._records(stay.original.stored.tool, source, child)
                yield child, list(self._codec.encode(records))

    def _records(self, tool: str, source: Source, child: Destination) -> Iterator[Json]:
        codec, lowering = self._codec, self._lowering
        if tool == codec.name:
            self._shared |= codec.shared_files(source)
            return codec.compose(child, (), lowering, source)
        crossing = AgentAdapter(codec.toolset, lowering)
        return codec.compose(child, crossing.whole(replay(tool, source, None, lowering)), lowering)

    @contextmanager
    def installed(self, stored: SessionRef) -> Iterator[None]:
        """They go ahead of `stored`: no picker lists them, and it never appears without them."""
        try:
            for path, chunks in self._side_files(stored):
                if not path.exists():
                    write_private(path, chunks)
            for child, prepared in self._subagents:
                self._home.install(child, prepared)
            yield
        except BaseException:
            if not self._home.exists(stored):
                self._withdraw(stored)
            raise

    def _side_files(self, stored: SessionRef) -> Iterator[tuple[Path, Iterator[bytes]]]:
        if self._base is None:
            return
        stay, folder = self._base.stay, self._home.side_folder(stored)
        for number, name in enumerate(stay.original.side_files):
            chunks = self._archive.read(stay.entry_id, side_name(number))
            below = PurePosixPath(name)
            if name in self._shared:
                yield self._shared[name], chunks
            elif folder is not None and not below.is_absolute() and ".." not in below.parts:
                yield folder / below, chunks

    def _withdraw(self, stored: SessionRef) -> None:
        """Removes the files that only `stored` would have used. A shared database is not one."""
        for child, _ in self._subagents:
            if (path := self._home.locate(child).path) != stored.path:
                Path(path).unlink(missing_ok=True)
        if (folder := self._home.side_folder(stored)) is not None:
            shutil.rmtree(folder, ignore_errors=True)
