"""A person's machine in miniature: a scratch home, a project, and some agents on `PATH`."""

import contextlib
import json
import os
import shlex
import signal
import sys
from pathlib import Path

from interop.agents.mock_model import Mock
from interop.agents.process import run_to_end
from interop.agents.programs import PROGRAMS
from interop.agents.screen import Screen, wait_until
from interop.isolation import is_isolated
from interop.toolbox import node_bin
from tests.support.recordings import lay_out, recording

RESUME_PROMPT = "Please continue."


class Machine:
    """It has the programs that it is made with, and gains each one that a later call names."""

    def __init__(self, folder, *programs):
        if not is_isolated():
            raise RuntimeError("the agents run only in isolation")
        self.home, self.project, self._bin = folder / "home", folder / "shop", folder / "bin"
        for path in (self.home / "tmp", self.project, self._bin):
            path.mkdir(parents=True, exist_ok=True)
        self._by_command = {}
        self.requests = []
        """Every request that the mock has had, as in `Mock.requests`."""
        for name in programs:
            self.use(name)

    def close(self):
        """End what the programs left running, such as Cline's daemon, which leaves their group.

        Recordings that run at once have the same home, each in namespaces of its own.
        """
        own_home, own_network = f"\0HOME={self.home}\0".encode(), os.readlink("/proc/self/ns/net")
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_inside = os.readlink(process / "ns/net") == own_network
                if is_inside and own_home in b"\0" + (process / "environ").read_bytes():
                    os.kill(int(process.name), signal.SIGKILL)

    def use(self, name):
        """Put a program on `PATH`, in the place of any other that has the same command."""
        program = self._by_command[PROGRAMS[name].command] = PROGRAMS[name]
        launcher = self._bin / program.command
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, program.install()))} "$@"\n')
        launcher.chmod(0o755)
        return program

    def program(self, word):
        """The program that a name or a command means here, or None if it means none.

        "opencode" means OpenCode 1, unless OpenCode 2 is in use.
        """
        for program in [*self._by_command.values(), *PROGRAMS.values()]:
            if word in (program.name, program.command):
                return program if program in self._by_command.values() else self.use(program.name)
        return None

    def environment(self, url="http://127.0.0.1:9"):
        """Point the programs at a model's address. Gives the variables to run them with."""
        env = {
            "HOME": str(self.home),
            "PATH": f"{self._bin}:{node_bin()}:/usr/bin:/bin",
            "PWD": str(self.project),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "TERM": "xterm-256color",
            "TMPDIR": f"{self.home}/tmp",
            "DO_NOT_TRACK": "1",
        }
        for program in self._by_command.values():
            env |= program.configure(self.home, self.project, url)
        return env

    def enter(self, monkeypatch):
        """Let this process, and those that it starts, work on the machine."""
        for name, value in self.environment().items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(self.project)

    def run(self, *command, script=(), status=0, **mock_options):
        """Run a command beside a mock that plays `script`. Gives its output and its requests."""
        with self._mock_for(command, script, mock_options) as mock:
            env = self.environment(mock.url)
            exited, out, err = run_to_end(command, self.project, env, seconds=240)
        assert exited == status, f"{command} exited {exited}:\n{out}{err}"
        return out, _turns(mock)

    @contextlib.contextmanager
    def screen(self, *command, script=(), **mock_options):
        """Run a full-screen program beside a mock that plays `script`."""
        with self._mock_for(command, script, mock_options) as mock:
            screen = Screen(self.home / "tmux.sock", self.environment(mock.url), mock)
            screen.open(command, self.project)
            try:
                yield screen
            finally:
                screen.close()

    @contextlib.contextmanager
    def _mock_for(self, command, script, options):
        if named := [program for program in map(self.program, command) if program]:
            options = {"is_side": named[0].is_side_request} | options
        with Mock(script, **options) as mock:
            yield mock
        self.requests += mock.requests

    def dragoman(self, *words, status=0):
        return self.run(sys.executable, "-m", "dragoman", *words, status=status)[0]

    def set_up_store(self, tool):
        program = self.program(tool)
        if program.needs_first_turn and not program.conversations(self):
            self.start(tool, "Hello.")

    def handoff(self, conversation, tool, *words):
        self.set_up_store(tool)
        agent = self.program(tool).agent
        return json.loads(self.dragoman("handoff", conversation, "--to", agent, "--json", *words))

    def start(self, tool, prompt, script=(), image=None):
        """Begin a conversation in the real agent. Gives its id."""
        program = self.program(tool)
        arguments = program.start_with_image(prompt, image) if image else program.start(prompt)
        self.run(program.command, *arguments, script=script)
        return program.conversations(self)[-1]

    def resume(self, tool, conversation, prompt=RESUME_PROMPT, script=(), **mock_options):
        """Take a turn in the real agent. Gives the first request that it sent the model."""
        program = self.program(tool)
        command = [program.command, *program.resume(conversation, prompt)]
        if program.resume_on_screen is None:
            return self.run(*command, script=script, **mock_options)[1][0]
        with self.screen(*command, script=script, **mock_options) as screen:
            program.resume_on_screen(screen, prompt)
            wait_until(lambda: _turns(screen.mock) and not screen.mock.steps, screen.text)
            screen.wait_until_still()
        return _turns(screen.mock)[0]

    def restore(self, tool, scenario):
        """Put a recording where its agent finds it, as if made in this project. Gives its id."""
        self.program(tool)
        if tool == "opencode":
            for export in lay_out(tool, scenario, self.home, self.project):
                self.run("opencode", "import", export)
        else:
            lay_out(tool, scenario, self.home, self.project)
        return recording(tool, scenario).id


def _turns(mock):
    return [request["body"] for request in mock.requests if not request["side"]]
