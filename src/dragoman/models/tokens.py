"""Estimating how many tokens a text takes, without a tokenizer.

The unit is a token of OpenAI's `o200k_base`. For another model, multiply by its `token_factor`.
The weights were fitted so that the estimate errs on the high side: on samples of code, prose,
tables, logs, lock files, Base64 and six languages other than English, it was 1.03 to 1.6 times the
true count. It is no bound: random letters and rare Chinese characters take more than it says.
"""

from __future__ import annotations

from math import ceil
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Final

_CLASSES: Final = {
    b"a": ascii_lowercase.encode(),
    b"A": ascii_uppercase.encode(),
    b"0": digits.encode(),
    b" ": b" \t",
    b"n": b"\r\n",
    b"-": range(0x80, 0xC0),  # A further byte of a character, which counts for nothing.
    b"2": range(0xC0, 0xE0),  # The first byte of a character of two bytes, and so on.
    b"3": range(0xE0, 0xF0),
    b"4": range(0xF0, 0x100),
}
"""The bytes that each class stands for. All others are punctuation, written `.`."""

_CLASS_OF_BYTE: Final = b"".join(
    next((name for name, members in _CLASSES.items() if byte in members), b".")
    for byte in range(256)
)

_TOKENS_OF_CLASSES: Final = {
    b"a": 0.21,
    b"A": 0.47,
    b"0": 0.62,
    b".": 0.16,
    b"n": 2.19,
    b"2": 0.45,
    b"3": 0.98,
    b"4": 2.5,
    # A token usually ends where the class changes, which hashes and tables do at every turn.
    b"aA": 1.43,
    b"Aa": 0.55,
    b"a.": 0.85,
    b"0a": 0.59,
    b"0.": 0.57,
    b"0 ": 2.36,
}

_SAMPLE_LENGTH: Final = 125
_LEAST_SAMPLES: Final = 12
_CHARACTERS_PER_SAMPLE: Final = 1000


def estimate_tokens(text: str) -> int:
    """About how many tokens the text takes. A long one is judged by evenly spread samples."""
    sample = text
    if len(text) > _LEAST_SAMPLES * _SAMPLE_LENGTH:
        samples = max(len(text) // _CHARACTERS_PER_SAMPLE, _LEAST_SAMPLES)
        starts = (len(text) * number // samples for number in range(samples))
        sample = "".join([text[start : start + _SAMPLE_LENGTH] for start in starts])
    classes = sample.encode(errors="replace").translate(_CLASS_OF_BYTE)
    tokens = sum([classes.count(each) * weight for each, weight in _TOKENS_OF_CLASSES.items()])
    return ceil(tokens * len(text) / len(sample)) if text else 0
