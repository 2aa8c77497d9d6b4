"""The five real coding agents, resumed against a mock model."""

from concurrent.futures import ThreadPoolExecutor

from interop.agents.programs import AGENTS
from interop.toolbox import conda


def install():
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(agent.command) for agent in AGENTS.values()]
        for job in [*jobs, pool.submit(conda, "tmux", "tmux")]:
            job.result()
