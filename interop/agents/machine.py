"""A person's machine in miniature: a scratch home, a project, and the agents on `PATH`."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import time

from interop.agents.mock_model import Mock
from interop.agents.programs import AGENTS
from interop.isolation import is_isolated
from interop.toolbox import conda, node_bin
from tests.support.recordings import lay_out, recording


class Machine:
    def __init__(self, folder):
        if not is_isolated():
            raise RuntimeError("the agents run only in isolation")
        self.home, self.project, self._bin = folder / "home", folder / "shop", folder / "bin"
        for path in (self.home / "tmp", self.project, self._bin):
            path.mkdir(parents=True, exist_ok=True)
        for agent in AGENTS.values():
            launcher = self._bin / agent.program
            launcher.write_text(f'#!/bin/sh\nexec {shlex.join(agent.command())} "$@"\n')
            launcher.chmod(0o755)

    def environment(self, url="http://127.0.0.1:9"):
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
        for agent in AGENTS.values():
            env |= agent.configure(self.home, self.project, url)
        return env

    def run(self, *command, script=(), status=0):
        """Run a command beside a mock that plays `script`. Gives its output, and the requests."""
        with Mock(script) as mock:
            child = subprocess.Popen(
                list(map(str, command)),
                cwd=self.project,
                env=self.environment(mock.url),
                text=True,
                start_new_session=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
            try:
                out, err = child.communicate(timeout=240)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
        assert child.returncode == status, f"{command} exited {child.returncode}:\n{out}{err}"
        return out, [request["body"] for request in mock.requests if not request["side"]]

    def dragoman(self, *words, status=0):
        return self.run(sys.executable, "-m", "dragoman", *words, status=status)[0]

    def handoff(self, conversation, tool, *words):
        return json.loads(self.dragoman("handoff", conversation, "--to", tool, "--json", *words))

    def resume(self, tool, conversation, prompt="Please continue.", script=()):
        """Take a turn in the real agent. Gives the first request that it sent the model."""
        agent = AGENTS[tool]
        _, requests = self.run(agent.program, *agent.resume(conversation, prompt), script=script)
        return requests[0]

    def restore(self, tool, scenario):
        """Put a recording where its agent finds it, as if made in this project. Gives its id."""
        if tool == "opencode":
            for export in lay_out(tool, scenario, self.home, self.project):
                self.run("opencode", "import", export)
        else:
            lay_out(tool, scenario, self.home, self.project)
        return recording(tool, scenario).id

    @contextlib.contextmanager
    def screen(self, *command):
        """A full-screen program under tmux."""
        with Mock() as mock:
            screen = Screen(self.home / "tmux.sock", self.environment(mock.url))
            screen.tmux(
                "new-session",
                "-d",
                "-x",
                "130",
                "-y",
                "150",
                "-c",
                self.project,
                f"{shlex.join(command)}; sleep 60",
            )
            try:
                yield screen
            finally:
                screen.tmux("kill-server")


class Screen:
    def __init__(self, socket, env):
        self._command = [conda("tmux", "tmux") / "tmux", "-f", "/dev/null", "-S", socket]
        self._env = env | {"SHELL": "/bin/sh"}

    def tmux(self, *words):
        return subprocess.run(
            [*self._command, *words], env=self._env, capture_output=True, text=True
        ).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, text, seconds=60):
        """The screen's content, once it shows `text`."""
        return self._wait(text, True, seconds)

    def wait_until_gone(self, text, seconds=60):
        return self._wait(text, False, seconds)

    def _wait(self, text, wanted, seconds):
        deadline = time.monotonic() + seconds
        while (text in (shown := self.tmux("capture-pane", "-p", "-S", "-500"))) != wanted:
            assert time.monotonic() < deadline, f"waited in vain on {text!r}:\n{shown}"
            time.sleep(0.2)
        return shown
