"""A full-screen program under tmux: read what it shows, and press keys."""

import shlex
import subprocess
import time

from interop.toolbox import conda

PATIENCE = 120
"""Seconds to wait for anything. Some agents take a minute to start on a busy machine."""


def wait_until(condition, describe_failure, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, describe_failure()
        time.sleep(0.2)


class Screen:
    def __init__(self, socket, env, mock):
        self._command = [conda("tmux", "tmux") / "tmux", "-f", "/dev/null", "-S", socket]
        self._env = env | {"SHELL": "/bin/sh"}
        self.mock = mock

    def tmux(self, *words):
        return subprocess.run(
            [*self._command, *words], env=self._env, capture_output=True, text=True
        ).stdout

    def open(self, command, folder):
        # The sleep keeps the last words of a program that ends early on the screen.
        shell_command = f"{shlex.join(map(str, command))}; sleep {PATIENCE}"
        self.tmux("new-session", "-d", "-x", "130", "-y", "150", "-c", folder, shell_command)

    def close(self):
        self.tmux("kill-server")

    def text(self):
        return self.tmux("capture-pane", "-p", "-S", "-500")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def submit(self, prompt):
        """Type a prompt and send it. An Enter that comes with the text would count as pasted."""
        self.wait_until_still()
        self.press("-l", prompt)
        self.wait_for(prompt)
        self.wait_until_still()
        self.press("Enter")

    def wait_for(self, text, seconds=PATIENCE):
        """The screen's content, once it shows `text`."""
        return self._wait(text, True, seconds)

    def wait_until_gone(self, text, seconds=PATIENCE):
        return self._wait(text, False, seconds)

    def wait_until_still(self):
        """Wait until a second passes with no change, as it does once no spinner turns."""

        def is_still():
            before = self.text()
            time.sleep(1)
            return self.text() == before

        wait_until(is_still, lambda: f"the screen keeps changing:\n{self.text()}")

    def _wait(self, text, wanted, seconds):
        wait_until(
            lambda: (text in self.text()) == wanted,
            lambda: f"waited in vain on {text!r}:\n{self.text()}",
            seconds,
        )
        return self.text()
