"""Requests, responses and streams between the APIs, bytes to bytes, against the fastest peer."""

import json
import os
import subprocess
import sysconfig

from bench.measure import Row
from interop.toolbox import ROOT, venv


def install():
    pins = ("llm-rosetta==0.13.0", "litellm==1.115.1", "lm15==1.5.0", "msgspec==0.23.0")
    return venv("provider-peers", *pins)


def run():
    """All contenders run in one process, which has the peers' packages and this checkout."""
    command = [install() / "python", "-m", "bench.providers.race"]
    # The peers' own packages come first, and ours supply what dragoman needs besides.
    peers = next(install().parent.glob("lib/python*/site-packages"))
    folders = (ROOT, ROOT / "src", peers, sysconfig.get_path("purelib"))
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True)
    for line in done.stdout.splitlines():
        yield Row(*json.loads(line))
