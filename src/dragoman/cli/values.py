"""Reading the values of options."""

from argparse import ArgumentTypeError


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)
