"""Random texts that a regular expression matches, far quicker than Hypothesis makes them."""

import re
import string
import warnings
from functools import cache
from re import _compiler, _parser


def matching(pattern, chance):
    """Assertions are ignored, so a few of the texts do not match."""
    return _spelled(_parsed(pattern), chance)


@cache
def _parsed(pattern):
    """The pattern is in Rust's dialect."""
    pattern = re.sub(r"(?<=.)\(\?i\)", "", pattern).replace("[:alnum:]", "a-zA-Z0-9")
    with warnings.catch_warnings(action="ignore"):
        return _parser.parse(pattern.replace(r"\z", "$"))


@cache
def _members(items):
    one = _compiler.compile(_parser.SubPattern(_parser.State(), [(_parser.IN, items)]))
    return one.findall(string.printable[:97]) or ["\r"]


def _spelled(parts, chance):
    text = ""
    for kind, value in parts:
        match str(kind), value:
            case "LITERAL", code:
                text += chr(code)
            case "ANY" | "NOT_LITERAL", _:
                text += chance.choice("abX ")
            case "IN", items:
                text += chance.choice(_members(tuple(items)))
            case "BRANCH", (_, branches):
                text += _spelled(chance.choice(branches), chance)
            case "SUBPATTERN", (*_, inner):
                text += _spelled(inner, chance)
            case "MAX_REPEAT" | "MIN_REPEAT", (least, most, inner):
                times = chance.randint(least, min(most, least + 12))
                text += "".join(_spelled(inner, chance) for _ in range(times))
    return text
