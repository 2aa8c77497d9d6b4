"""Kilo CLI, a fork of OpenCode 1."""

from interop.agents.program import ARCH
from interop.agents.programs.opencode import OpenCode
from interop.toolbox import npm


class Kilo(OpenCode):
    name = command = "kilo"
    is_quick = False
    store = ".local/share/kilo"
    stored_files, stored_tables = ("kilo.db",), ("session", "message", "part")
    added_text = ("<environment_details>.*?</environment_details>",)

    def install(self):
        # The binary of 7.8.1 could not be installed.
        return [npm("kilo", "@kilocode/cli@7.7.7") / f"@kilocode/cli-linux-{ARCH}/bin/kilo"]

    def configure(self, home, project, url):
        return super().configure(home, project, url) | {"KILO_TELEMETRY_LEVEL": "off"}

    def start(self, prompt):
        return ["run", "--auto", prompt]


PROGRAM = Kilo()
