"""The real coding agents, run against a mock model."""

from concurrent.futures import ThreadPoolExecutor

from interop.agents.programs import ALWAYS_INSTALLED, PROGRAMS
from interop.toolbox import conda


def install(names=ALWAYS_INSTALLED):
    if names:
        conda("tmux", "tmux")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: PROGRAMS[name].install(), set(names)))
