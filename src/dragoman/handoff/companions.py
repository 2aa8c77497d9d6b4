"""What lies beside a transcript: the conversations of its sub-agents, and stored output."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from dragoman.formats import codec_for
from dragoman.handoff.archive import Archive, side_name, subagent_name
from dragoman.handoff.base import Base
from dragoman.handoff.entry import Original, Subagent
from dragoman.handoff.history import History, Stay, replay
from dragoman.lowering.lowering import Lowering
from dragoman.transcripts import rules as r
from dragoman.transcripts.codec import TranscriptCodec
from dragoman.transcripts.crossing import Crossing
from dragoman.transcripts.destination import Destination, uuid_from
from dragoman.transcripts.home import Home, Stored, write_private
from dragoman.wire.source import Source


def keep(
    archive: Archive, entry_id: str, original: Original, conversation_id: str | None
) -> Original:
    """Copy an original's companions to the archive, except sub-agents that a handoff made."""
    codec = codec_for(original.stored.tool)
    if not isinstance(codec, TranscriptCodec):
        return original
    home, stored = (
        codec.home(),
        replace(original.stored, id=original.stored.id or conversation_id or ""),
    )
    files = home.side_files(stored)
    for number, path in enumerate(files.values()):
        with open(path, "rb") as file:
            archive.keep(entry_id, side_name(number), iter(partial(file.read, 1 << 20), b""))
    children = home.subagents(stored)
    handed = {
        child for entry in archive.ancestry(original.parent) for child in entry.product.subagents
    }
    subagents: list[Subagent] = []
    for child in children:
        if child.id not in handed:
            with codec.self_contained(home.open(child)) as source:
                archive.keep(entry_id, subagent_name(len(subagents)), source.chunks())
                subagents.append(Subagent(child.call_id, replay(codec.name, source).head.title))
    beside = any(Path(child.path) in files.values() for child in children)
    return replace(
        original, subagents=tuple(subagents), side_files=tuple(files), side_holds_subagents=beside
    )


class Companions:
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
        self._home: Home = codec.home()
        stays = history.stays
        for stay in stays:
            if stay.original.side_files and (
                base is None or stays.index(stay) > stays.index(base.stay)
            ):
                lowering.step(
                    r.KEEP_FOR_RETURN,
                    "",
                    "files beside the transcript",
                    len(stay.original.side_files),
                )
        if base is not None and base.stay.original.side_holds_subagents:
            stays = stays[stays.index(base.stay) + 1 :]
        self._subagents = [ready for stay in stays for ready in self._prepared(stay)]

    @property
    def subagent_ids(self) -> tuple[str, ...]:
        return tuple(self._home.locate(child).id for child, _ in self._subagents)

    def _prepared(self, stay: Stay) -> Iterator[tuple[Destination, list[bytes]]]:
        codec, lowering, parent = self._codec, self._lowering, self._destination
        for number, subagent in enumerate(stay.original.subagents):
            if not self._home.has_subagents:
                lowering.step(r.KEEP_FOR_RETURN, "", "a sub-agent's conversation")
                continue
            child_id = uuid_from(f"{parent.id} {stay.entry_id} {number}".encode())
            child = replace(
                parent, id=child_id, title=subagent.title, parent=parent, call_id=subagent.call_id
            )
            with self._archive.open(stay.entry_id, subagent_name(number)) as source:
                yield (
                    child,
                    list(codec.encode(self._records(stay.original.stored.tool, source, child))),
                )

    def _records(self, tool: str, source: Source, child: Destination) -> Iterator[object]:
        codec, lowering = self._codec, self._lowering
        if tool == codec.name:
            return codec.compose(child, (), lowering, source)
        crossing = Crossing(codec.toolset, lowering)
        return codec.compose(child, crossing.whole(replay(tool, source, None, lowering)), lowering)

    def install(self, stored: Stored) -> None:
        folder = self._home.side_folder(stored)
        if self._base is not None and folder is not None:
            stay = self._base.stay
            for number, name in enumerate(stay.original.side_files):
                path = PurePosixPath(name)
                if not path.is_absolute() and ".." not in path.parts:
                    write_private(
                        folder / path, self._archive.read(stay.entry_id, side_name(number))
                    )
        for child, chunks in self._subagents:
            self._home.install(child, chunks)
