"""Secrets that only their surroundings give away.

One search finds every cue word in a text, and the slower patterns run only there.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from ahocorasick_rs import BytesAhoCorasick

from dragoman.redaction.match import Match
from dragoman.redaction.named_values import named_value_at
from dragoman.redaction.names import NAME_STEMS
from dragoman.redaction.places import GO_ADDRESS_CUES, PLACES, go_address_at

Matcher = Callable[[bytes, int], Match | None]


def _matchers_by_cue() -> dict[bytes, list[Matcher]]:
    matchers: dict[bytes, list[Matcher]] = defaultdict(list)
    for stem in NAME_STEMS:
        matchers[stem].append(named_value_at)
    for place in PLACES:
        for cue in place.cues:
            matchers[cue].append(place.match_at)
    for cue in GO_ADDRESS_CUES:
        matchers[cue].append(go_address_at)
    return matchers


_BY_CUE = _matchers_by_cue()
_MATCHERS = list(_BY_CUE.values())
_CUES = BytesAhoCorasick(list(_BY_CUE))


def secrets_by_surroundings(text: bytes) -> Iterator[Match]:
    for cue, position, _ in _CUES.find_matches_as_indexes(text.lower(), overlapping=True):
        for match_at in _MATCHERS[cue]:
            if match := match_at(text, position):
                yield match
