"""Which of a session's messages OpenCode keeps and sends, and in what order.

The order in a document decides nothing: OpenCode sorts messages by time and parts by id.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import Final

from dragoman.agents.opencode.document import MESSAGES
from dragoman.agents.opencode.session import Part, Session
from dragoman.agents.opencode.vocabulary import RESTORE_ORDER, SKIP_REPEATED_PART
from dragoman.lowering.lowering import Lowering

_ID: Final = attrgetter("id")
_MOMENT: Final = attrgetter("info.time.created", "info.id")


def in_order(session: Session) -> list[int]:
    """The indices of the messages, oldest first. Without a time or an id, the document decides."""
    moments = list(map(_MOMENT, session.messages))
    indices = range(len(moments))
    return sorted(indices, key=moments.__getitem__) if all(map(all, moments)) else list(indices)


class Timeline:
    """`kept` are the indices of the messages that the next prompt leaves in the session."""

    def __init__(self, session: Session, lowering: Lowering) -> None:
        self._entries, self._lowering = session.messages, lowering
        self._revert = session.info.revert
        self._part_ids: set[str] = set()
        self.withheld: Counter[str] = Counter()
        self.kept = in_order(session)
        if self.kept != sorted(self.kept):
            lowering.step(RESTORE_ORDER, MESSAGES)
        if self._revert.message_id is not None:
            self._apply_revert()

    def _apply_revert(self) -> None:
        ids = [self._entries[index].info.id for index in self.kept]
        if self._revert.message_id in ids:
            end = ids.index(self._revert.message_id) + (self._revert.part_id is not None)
            self.withheld["reverted message"] += len(ids) - end
            del self.kept[end:]

    def positions(self, index: int) -> Sequence[int]:
        """Where a message's parts lie, in their order. Ask once for each message."""
        ids = list(map(_ID, self._entries[index].parts))
        seen, positions = self._part_ids, range(len(ids))
        is_usual = seen.isdisjoint(ids) and ids == sorted(set(ids))
        kept = positions if is_usual else self._untangled(ids, index)
        seen.update(ids)
        first_reverted = self._revert.part_id
        if first_reverted is not None and first_reverted in ids:
            before = [position for position in kept if ids[position] < first_reverted]
            self.withheld["reverted part"] += len(kept) - len(before)
            return before
        return kept

    def _untangled(self, ids: list[str], index: int) -> Sequence[int]:
        if not all(ids):
            return range(len(ids))
        firsts: dict[str, int] = {}
        for position, part_id in enumerate(ids):
            if part_id in firsts or part_id in self._part_ids:
                path = f"{MESSAGES}/{index}/parts/{position}"
                self._lowering.step(SKIP_REPEATED_PART, path, part_id)
            else:
                firsts[part_id] = position
        if list(firsts) != sorted(firsts):
            self._lowering.step(RESTORE_ORDER, f"{MESSAGES}/{index}/parts")
        return [firsts[part_id] for part_id in sorted(firsts)]

    def live(self, applied: int | None) -> tuple[list[int], int]:
        """The messages to send with the first `applied` compactions, and how many there are."""
        compactions = self._compactions()
        live = self.kept
        for asked, answered, part in compactions[:applied][-1:]:
            ids = [self._entries[index].info.id for index in live[: asked + 1]]
            if not part.tail_start_id:
                live = live[asked:]
            elif part.tail_start_id in ids:
                tail = live[ids.index(part.tail_start_id) : asked]
                live = live[asked : answered + 1] + tail + live[answered + 1 :]
        self.withheld["compacted message"] += len(self.kept) - len(live)
        return live, len(compactions)

    def _compactions(self) -> list[tuple[int, int, Part]]:
        """For each that succeeded: where in `kept` it was asked for and answered, and its part."""
        found = []
        prompts: dict[str | None, int] = {}
        for rank, index in enumerate(self.kept):
            info = self._entries[index].info
            if info.role == "user":
                prompts[info.id] = rank
            elif info.summary is True and info.finish and info.error.name is None:
                asked = prompts.pop(info.parent_id, None)
                if asked is not None:
                    parts = self._entries[self.kept[asked]].parts
                    found += [(asked, rank, p) for p in parts if p.type == "compaction"][:1]
        return found
