"""Whatever is done to sessions and to the archive, no turn is lost unsaid and none is revived."""

import random
import re
from pathlib import Path

import pytest

from dragoman.handoffs.archive import Archive
from tests.support.command import in_process as run
from tests.support.transcripts import texts

TOOLS = ("claude-code", "codex", "gemini-cli", "pi")
_WORDS = re.compile(r"\b(?:ask|output|answer|edited) t\d+")


def words_in(session):
    return _WORDS.findall("\n".join(texts(session.tool, session.path)))


class User:
    """Acts at random, and remembers what each session's whole history should be."""

    def __init__(self, desk, seed):
        self.desk, self.random, self.turns = desk, random.Random(seed), 0
        self.histories = {desk.restore(self.random.choice(TOOLS), "plain"): []}
        self.was_pruned_by_choice = False
        self.was_damaged = False
        for _ in range(3):
            self.take_turn()

    def some_session(self):
        """Mostly a recent one, so that trips grow long."""
        return self.random.choice(list(self.histories)[-self.random.choice([1, 1, 2, 9]) :])

    def take_turn(self):
        session, self.turns = self.some_session(), self.turns + 1
        name = f"t{self.turns}"
        self.desk.turn(session, name, output="filler " * 400 + f"output {name}")
        self.histories[session] += [f"ask {name}", f"output {name}", f"answer {name}"]

    def hand_off(self):
        session, tool = self.some_session(), self.random.choice(TOOLS)
        budget, own = self.random.choice([None, None, 1500]), words_in(session)
        result = self.desk.hand(session.id, tool, max_tokens=budget)
        there, expected = words_in(result.session), self.histories[session]
        if self.was_pruned_by_choice or any("Nothing is restored" in r for r in result.remarks):
            expected = own
        copy = "\n".join(texts(tool, result.path))
        readable = {*there, *self.behind_markers(copy)}
        assert set(expected) <= readable or "unreadable" in readable
        assert "to fit" in copy or set(expected) <= set(there)
        removed = {each.replace("edited", "output") for each in own if each.startswith("edited")}
        assert removed.isdisjoint(there)
        if result.new:
            assert len(there) == len(set(there))
            self.histories[result.session] = list(expected)

    def behind_markers(self, text):
        """What the markers' commands print. They may fail, but only with an error."""
        for command in set(re.findall(r"dragoman (archive show \w+ [\d-]+)", text)):
            done = run(*command.split(), status=None)
            if done.status:
                assert self.was_pruned_by_choice or self.was_damaged
                yield "unreadable"
            yield from _WORDS.findall(done.out)
            yield from self.behind_markers(done.out)

    def edit(self):
        session = self.some_session()
        if outputs := [each for each in words_in(session) if each.startswith("output")]:
            old, path = self.random.choice(outputs), Path(session.path)
            new = old.replace("output", "edited")
            path.write_bytes(re.sub(rf"{old}\b".encode(), new.encode(), path.read_bytes()))
            self.histories[session] = words_in(session)

    def delete(self):
        if len(self.histories) > 1:
            del self.histories[session := self.random.choice(list(self.histories))]
            Path(session.path).unlink()

    def prune_while_one_is_moved_away(self):
        path = Path(self.some_session().path).parent
        aside = path.rename(self.desk.home / "aside")
        run("archive", "prune")
        aside.rename(path)

    def prune(self):
        run("archive", "prune")

    def prune_by_choice(self):
        if entries := list(Archive().entries):
            done = run("archive", "prune", self.random.choice(entries))
            self.was_pruned_by_choice |= "Removed 1" in done.err

    def damage(self):
        if files := sorted(Archive().folder.glob("*/*"), key=lambda path: path.stat().st_mtime_ns):
            path, self.was_damaged = self.random.choice(files), True
            data = path.read_bytes()
            cut = self.random.randrange(len(data) + 1)
            path.write_bytes(
                self.random.choice([b"", data[:cut], data[:cut] + b"x" + data[cut + 1 :]])
            )


_ACTIONS = {
    User.hand_off: 12,
    User.take_turn: 8,
    User.edit: 1,
    User.delete: 2,
    User.prune: 1,
    User.prune_while_one_is_moved_away: 2,
    User.prune_by_choice: 0.3,
    User.damage: 2,
}


@pytest.mark.parametrize("seed", range(30))
def test_no_turn_is_lost_without_a_word(desk, seed):
    user = User(desk, seed)
    for action in user.random.choices(list(_ACTIONS), list(_ACTIONS.values()), k=30):
        action(user)
