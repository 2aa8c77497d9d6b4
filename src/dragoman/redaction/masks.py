"""Putting markers in the place of secrets, anywhere in a value."""

from __future__ import annotations

import base64
import binascii
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dragoman.ir import json
from dragoman.ir.extensions import Raw
from dragoman.redaction.detector import Secret, secrets_in

T = TypeVar("T")

Tell: TypeAlias = Callable[[str], None]
"""Hears the kind of each secret that is masked."""

_CUE_REACH = 60


class Masks:
    """The secrets of some values. One that is recognised in one place is masked in all."""

    def __init__(self, values: Iterable[object]) -> None:
        self._secrets = list(dict.fromkeys(secrets_in(map(_document, values))))
        self._markers = _markers(self._secrets)
        if self._secrets:
            from ahocorasick_rs import BytesAhoCorasick, Implementation

            # The default, a DFA, takes quadratic time to build from a secret that repeats itself.
            texts = [secret.text for secret in self._secrets]
            self._search = BytesAhoCorasick(texts, implementation=Implementation.ContiguousNFA)

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def apply(self, value: T, tell: Tell) -> T:
        """A copy of one of the values without its secrets; itself if it has none."""
        if not self or not self._search.find_matches_as_indexes(_document(value)):
            return value
        masked: T = self._masked(value, "", tell)
        return masked

    def _masked(self, item: Any, key: str, tell: Tell) -> Any:
        if isinstance(item, str):
            data = item.encode(errors="surrogatepass")
            masked = self._masked_bytes(data, key, tell)
            return item if masked is data else masked.decode(errors="surrogatepass")
        if isinstance(item, bytes):
            return self._masked_bytes(item, key, tell)
        if isinstance(item, dict):
            return {self._masked(k, "", tell): self._masked(v, k, tell) for k, v in item.items()}
        if isinstance(item, list | tuple):
            return type(item)([self._masked(member, key, tell) for member in item])
        if isinstance(item, Struct):
            names = item.__struct_fields__
            return replace(item, **{n: self._masked(getattr(item, n), n, tell) for n in names})
        return item

    def _masked_bytes(self, data: bytes, key: str, tell: Tell) -> bytes:
        parts: list[bytes] = []
        done = 0
        for start, end, secret in sorted(self._spans(data, key), key=lambda s: (s[0], -s[1])):
            if start >= done:
                tell(secret.kind)
                parts += (data[done:start], self._markers[secret.text])
            done = max(done, end)
        return b"".join([*parts, data[done:]]) if parts else data

    def _spans(self, data: bytes, key: str) -> Iterator[tuple[int, int, Secret]]:
        for index, start, end in self._search.find_matches_as_indexes(data, overlapping=True):
            secret = self._secrets[index]
            before = data[max(start - _CUE_REACH, 0) : start] or json.encode(key)
            if not secret.cue or re.search(secret.cue + rb"(?:\W|\\[nrt])+\Z", before):
                yield start, end, secret


def _document(value: object) -> bytes:
    """JSON would hide a damaged line in Base64."""
    return value.data if isinstance(value, Raw) and value.data else json.encode(value)


def _markers(secrets: list[Secret]) -> dict[bytes, bytes]:
    """Different secrets get different markers, so that they stay apart as keys and ids."""
    markers: dict[bytes, bytes] = {}
    seen: Counter[str] = Counter()
    for secret in secrets:
        text = secret.encoded or secret.text
        if text not in markers:
            seen[secret.kind] += 1
            number = f"-{seen[secret.kind]}" if seen[secret.kind] > 1 else ""
            markers[text] = f"[REDACTED:{secret.kind}{number}]".encode()
        if secret.encoded:
            so_far = markers.get(secret.text, secret.text)
            markers[secret.text] = _recoded(so_far, secret.encoded, markers[text])
    return markers


def _recoded(encoded: bytes, secret: bytes, marker: bytes) -> bytes:
    """Base64 stays Base64, since it may be a document that the target will decode."""
    try:
        plain = base64.b64decode(encoded + b"=" * (-len(encoded) % 4), validate=True)
    except binascii.Error:
        return marker
    return base64.b64encode(plain.replace(secret, marker))
