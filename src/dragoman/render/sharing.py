"""A conversation as it may be shown to others: secrets are masked, and the home folder is `~`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from dragoman.agents.home import SessionRef
from dragoman.ir.extensions import Value
from dragoman.lowering.lowering import Lowering
from dragoman.redaction import masked_conversation, merge_masked, parts_of
from dragoman.redaction.masks import Masks
from dragoman.render.outline import outline_of
from dragoman.render.parts import Call, Fields, Fold, Listing, Outline, Part, Prose, Remark
from dragoman.render.threads import Thread, report_apart, thread_of

_USUAL_HOME = re.compile(r"(?:/home|(?:/mnt/\w|[A-Za-z]:)?[/\\]Users)[/\\][^/\\]+|/root(?![^/])")


def outline_for_sharing(
    value: Value,
    lowering: Lowering,
    stored: SessionRef | None = None,
    patterns: Sequence[str] = (),
) -> Outline:
    """Only what will be shown is searched for secrets."""
    gathering = Lowering(lowering.target, lowering.policy)
    thread = thread_of(value, gathering, stored)
    merge_masked(gathering.report, lowering, patterns)
    masks = Masks(_values_in(thread), patterns)
    outline = outline_of(_masked(thread, masks, lowering), lowering)
    for home in _home_folders(thread.conversation.cwd):
        _rewrite(outline, _shortener(home))
    return outline


def _values_in(thread: Thread) -> Iterator[Value]:
    yield from parts_of(thread.conversation)
    for subagent in thread.subagents:
        yield from _values_in(subagent)


def _masked(thread: Thread, masks: Masks, lowering: Lowering) -> Thread:
    conversation = masked_conversation(thread.conversation, masks, lowering)
    in_subagents = Lowering(lowering.target)
    subagents = tuple(_masked(subagent, masks, in_subagents) for subagent in thread.subagents)
    report_apart(in_subagents, lowering)
    return replace(thread, conversation=conversation, subagents=subagents)


def _home_folders(cwd: str | None) -> list[str]:
    """This user's home, and that of a conversation from another machine."""
    theirs = _USUAL_HOME.match(cwd or "")
    homes = {os.path.expanduser("~").rstrip("/\\"), theirs[0] if theirs else ""}
    return sorted((home for home in homes if len(home) > len("C:")), key=len, reverse=True)


def _shortener(home: str) -> Callable[[str], str]:
    """Writes `~` for a folder, with either slash, also doubled as in JSON.

    Agents put a project's path into folder names too, with a dash for each slash.
    """
    names = re.split(r"[/\\]", home)
    as_path = r"(?:/|\\\\?)".join(map(re.escape, names))
    dashed = re.sub(r"[^A-Za-z\d]", "-", home)
    pattern = re.compile(
        rf"(?<![\w.~]){as_path}(?![\w-]|\.\w)|(?:(?<=[/\\])|(?<=[/\\]-)){dashed}(?=-)",
        re.IGNORECASE if ":" in home else 0,
    )
    shorten, is_on_windows = partial(pattern.sub, "~"), ":" in home
    name = names[-1] if names[-1].isalnum() and not is_on_windows else ""
    return lambda text: shorten(text) if name in text else text


def _rewrite(part: Part, change: Callable[[str], str]) -> None:
    """Change every text within a part, in place."""
    inner: list[Part] = []
    match part:
        case Prose() | Listing() | Remark():
            part.text = change(part.text)
        case Fields():
            part.pairs = [(change(name), change(value)) for name, value in part.pairs]
        case Fold():
            part.gist, inner = change(part.gist), part.parts
        case Call():
            part.gist, inner = change(part.gist), [*part.input, *(part.output or ())]
        case Outline():
            part.title, part.facts = change(part.title), [change(fact) for fact in part.facts]
            inner = [each for turn in part.turns for each in turn.parts]
    if isinstance(part, Listing):
        part.label = change(part.label)
    for each in inner:
        _rewrite(each, change)
