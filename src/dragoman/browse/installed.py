"""What this machine has of each coding agent: its program, its version and its conversations."""

from __future__ import annotations

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from dragoman import catalog
from dragoman.agents.spec import Agent
from dragoman.errors import InputError
from dragoman.formats import agents
from dragoman.ir.extensions import Frozen
from dragoman.programs import command_line, find_program

_SECONDS_FOR_A_VERSION = 20
_VERSION = re.compile(r"\d+(?:\.\d+)+(?:-[\w.]+)?")


class AgentStatus(Frozen, frozen=True, omit_defaults=False):
    """One agent on this machine. `dragoman agents --json` prints these members."""

    name: str
    title: str
    installed: bool
    program: str | None
    version: str | None
    tested_version: str | None
    folder: str | None
    conversations: int | None
    """None if its store cannot be read."""
    writable: bool
    problem: str | None
    """Why its store cannot be read, or may be misread."""


def agent_statuses() -> list[AgentStatus]:
    """Asks every installed program for its version, all at once, since some take seconds."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_status_of, agents()))


def _status_of(agent: Agent) -> AgentStatus:
    program = find_program(agent.program) if agent.program else None
    count, problem = _conversations_of(agent)
    return AgentStatus(
        agent.name,
        agent.title,
        installed=program is not None,
        program=program,
        version=program and _version_of(program),
        tested_version=agent.tested_version,
        folder=agent.folder() if agent.folders else None,
        conversations=count,
        writable=not agent.read_only,
        problem=problem,
    )


def _conversations_of(agent: Agent) -> tuple[int | None, str | None]:
    if not agent.may_have_sessions():
        return 0, None
    store = catalog.tool(agent.name).store()
    try:
        return sum(1 for _ in store.conversations()), store.unknown_version()
    except (InputError, OSError) as error:
        return None, str(error)


def _version_of(program: str) -> str | None:
    try:
        done = subprocess.run(
            command_line([program, "--version"]),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS_FOR_A_VERSION,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = _VERSION.search((done.stdout + done.stderr).decode(errors="replace"))
    return found[0] if found and not done.returncode else None
