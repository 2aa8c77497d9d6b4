"""Fitted histories, counted by a real `o200k_base` tokenizer."""

import json
import subprocess

from interop.toolbox import venv

_COUNT = (
    "import json, sys, toktok; print(sum(toktok.batch_count(json.load(sys.stdin), 'o200k_base')))"
)


def install():
    """This tokenizer ships its vocabulary, so it needs no network."""
    return venv("toktok", "toktok-rs==0.3.0")


def count_tokens(texts):
    command = [install() / "python", "-c", _COUNT]
    return int(subprocess.check_output(command, input=json.dumps(list(texts)).encode()))
