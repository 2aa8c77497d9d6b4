"""Finding the secrets in JSON text, where a member's name may say what its value is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from kingfisher_sdk import Finding, Scanner

from dragoman.redaction.scanners import scanners_for

_OWN_RULES: Final = "dragoman."
_MARKER: Final = b"[REDACTED:"
_BYTES_AT_ONCE: Final = 1 << 16
_LONGEST_SECRET: Final = 1 << 14

_ESCAPE: Final = rb"\\\\{0,7}+"
"""One backslash, doubled by each level of nesting."""
_COLOUR: Final = re.compile(_ESCAPE + rb"u001b\[[0-9;]*[mK]")
_UNESCAPED: Final = (
    (re.compile(_ESCAPE + rb"[nr]"), b"\n"),
    (re.compile(_ESCAPE + rb'"'), b'"'),
    (re.compile(_ESCAPE + rb"(?:t|u00[01][0-9a-f])"), b" "),
)
_PLACEHOLDER: Final = (
    rb"(?i)^[$<{%\[(/~]|^(?:your|my)[_-]|^(.)\1+$|\.\.\.|\*\*\*|xxxx|\$[{(]"
    rb"|^(?:[a-z]+[_-])?(?:password|secret|string|required|optional)$"
    rb"|^(?:self|this|process|os|settings|config|env)\."
)
_TERM: Final = (
    rb"(?i)base(?:32|58|64)|sha(?:1|3|256|384|512)|(?:ed|x)25519|secp256[kr]1|(?:aes|[ehr]s)256"
    rb"|oauth2|auth0|utf8|x509|pkcs8|bip3[29]|u?int8|md5"
)
"""Words of the trade that put digits into a variable's name."""
_GAP: Final = re.compile(rb"\\n| ")
_RUN: Final = rb"[\w+/.~-]{8,}"
_KEY_MATERIAL: Final = rb"[A-Za-z0-9+/]{16,}={0,2}|(?<=\s)[A-Za-z0-9+/]{2,}={1,2}(?=\s)"
_BASE64: Final = rb"(?=(?:[^A-Z]*+[A-Z]){20})[A-Za-z0-9+/_-]+"


class Secret(NamedTuple):
    """Bytes to mask wherever they stand, or, with a `cue`, only after that word.

    `encoded` is the secret that they spell in Base64, if that is how they hold it.
    """

    text: bytes
    kind: str
    cue: bytes = b""
    encoded: bytes = b""


def secrets_in(documents: Iterable[bytes]) -> Iterator[Secret]:
    for batch in _batches(part for document in documents for part in _windows(document)):
        if scanners := scanners_for(_view(b"\n".join(batch))):
            for document in batch:
                yield from _judged(document, scanners)


def _windows(document: bytes) -> Iterator[bytes]:
    """Overlapping runs of words, since a scan's cost is its length times its findings."""
    start = 0
    while gap := _GAP.search(document, start + _BYTES_AT_ONCE):
        yield document[start : gap.end()]
        start = (_GAP.search(document, gap.start() - _LONGEST_SECRET) or gap).start()
    yield document[start:]


def _batches(documents: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        if (size := size + len(document)) >= _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


def _judged(document: bytes, scanners: list[Scanner]) -> Iterator[Secret]:
    view = _view(document)
    runs = set(re.findall(_RUN, _view(document, b" "))) if _COLOUR.search(document) else set()
    for finding in sorted((each for one in scanners for each in one.scan(view)), key=_rank):
        start, end = finding.location["start_offset"], finding.location["end_offset"]
        # A pattern that counts bytes may stop within a character.
        text, kind = view[start:end].decode(errors="ignore").encode(), _kind(finding.rule_id)
        if not _is_secret(finding) or _is_variable(finding, view[start - 1 : end]):
            continue
        if _is_marker(view, start):
            continue
        if finding.is_base64_encoded:
            yield Secret(text, kind, encoded=finding.secret.encode())
        elif _is_within_base64(view, start):
            continue
        elif re.search(rb'[\s"\\]', text) or text not in document:
            yield from (Secret(piece, kind) for piece in _pieces(text, runs))
        else:
            yield Secret(text, kind, b"" if _is_distinctive(text) else _word_before(view, start))


def _view(document: bytes, colour: bytes = b"") -> bytes:
    """The text as a person would see it, even where JSON is nested in JSON's strings."""
    document = _COLOUR.sub(colour, document)
    for escape, character in _UNESCAPED:
        document = escape.sub(character, document)
    return document


def _rank(finding: Finding) -> tuple[bool, bool, int, str]:
    """A provider's rule names the kind better than a generic one, or one of ours."""
    rule = finding.rule_id
    return _is_own(finding), ".generic-" in rule, finding.location["start_offset"], rule


def _is_own(finding: Finding) -> bool:
    return finding.rule_id.startswith(_OWN_RULES)


def _kind(rule: str) -> str:
    """`betterleaks.ngrok-api-key.1` is an `ngrok-api-key`."""
    return rule.split(".")[1].rpartition("/")[2]


def _is_secret(finding: Finding) -> bool:
    if _is_own(finding):
        return not re.search(_PLACEHOLDER, finding.secret.encode())
    # The invisible rules find a secret's companions: mostly hosts and account names.
    return finding.visible or re.search("secret|token$|pass", finding.rule_id) is not None


def _is_marker(view: bytes, start: int) -> bool:
    """In an address, a marker's two halves look like a user and a password."""
    return view.startswith(_MARKER, start) or view.endswith(_MARKER, 0, start)


def _is_variable(finding: Finding, text: bytes) -> bool:
    """`signing_key = ed25519_dalek`, where `text` starts a byte early. Digits alone accused it."""
    if finding.rule_id != f"{_OWN_RULES}secret":
        return False
    name = re.sub(_TERM, b"term", text)
    return re.fullmatch(rb" (?:[A-Z]?[a-z]{2,12}+[_.]?){2,}", name) is not None


def _is_within_base64(view: bytes, start: int) -> bool:
    """An image or a signature can look like a key by chance."""
    return start >= 100 and re.fullmatch(_BASE64, view[start - 100 : start]) is not None


def _pieces(text: bytes, runs: set[bytes]) -> list[bytes]:
    """The unbroken parts of a secret that line ends, escapes or colours break up.

    A private key is thus masked line by line, and so also in a diff or a numbered listing.
    `runs` are the words of the document, as its colours part them.
    """
    if re.search(rb"\s", text):
        return [run for run in re.findall(_KEY_MATERIAL, text) if _is_random(run)]
    cuts = range(min(len(text), _LONGEST_SECRET)) if runs else ()
    whole = [end for cut in cuts for end in (text[:cut], text[cut:]) if end in runs]
    return [run for run in (*whole, *re.split(rb'["\\]', text)) if _is_distinctive(run)]


def _is_random(run: bytes) -> bool:
    is_name = run.isalpha() and sum(map(run.count, b"aeiou")) * 4 > len(run)
    return not is_name and not run.islower()


def _is_distinctive(text: bytes) -> bool:
    """Whether the text could not also be an ordinary word, number or name."""
    return len(text) >= 20 or (len(text) >= 8 and not re.fullmatch(rb"[A-Za-z_.-]+|\d+", text))


def _word_before(view: bytes, start: int) -> bytes:
    words = re.findall(rb"\w+", view[max(start - 40, 0) : start])
    return words[-1] if words else b""
