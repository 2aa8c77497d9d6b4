"""Requests, responses and streams between the APIs, bytes to bytes, against the fastest peer."""

import json
import os
import subprocess

from bench.measure import Row
from interop.toolbox import ROOT, venv


def install():
    pins = ("llm-rosetta==0.13.0", "litellm==1.115.1", "lm15==1.5.0", "msgspec==0.23.0")
    return venv("provider-peers", *pins)


def run():
    """All contenders run in one process, which has the peers' packages and this checkout."""
    command = [install() / "python", "-m", "bench.providers.race"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, ROOT / "src")))}
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True)
    for line in done.stdout.splitlines():
        yield Row(*json.loads(line))
