"""The real agents' programs. Every module in this package describes one, as `PROGRAM`."""

import pkgutil
import re
from importlib import import_module

_MODULES = [import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
PROGRAMS = {module.PROGRAM.name: module.PROGRAM for module in _MODULES}

ALWAYS_INSTALLED = ("claude-code", "codex", "gemini-cli", "opencode", "pi")
"""Any test may use these. Another program is installed only for a test whose id names it."""

_ANY_NAME = re.compile(rf"\b({'|'.join(sorted(PROGRAMS, key=len, reverse=True))})\b")


def named_in(test_id):
    """The programs that a test names in its file name, its own name or its parameters."""
    return _ANY_NAME.findall(test_id.replace("_", "-"))
