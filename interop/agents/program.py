"""What the tests need to know about an agent's real program. `programs/` has one for each."""

import contextlib
import json
import platform
import sqlite3

from interop.agents.mock_model import offers_tools
from interop.toolbox import node_bin

KEY = "dummy-key-for-the-mock"
ARCH = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]


class Program:
    """The methods that give arguments leave out the command's own name."""

    name: str
    """Its module's name, with hyphens."""
    command: str
    """What a user types to run it."""
    is_quick = False
    """Whether it is small and fast enough for `--quick`."""
    holds_images = True
    """Whether it sends the images of a history, with the settings that `configure` writes."""
    needs_first_turn = False
    """Whether only a turn makes it create its database, so that one must precede a handoff."""

    added_text = ()
    """Regular expressions for what it adds to a history's texts when it sends them."""

    store: str
    """The folder that holds its conversations, relative to the home."""
    stored_files = ()
    """Patterns for the files in `store` that belong in a recording."""
    stored_tables = ()
    """If one of those files is a SQLite database, the tables that belong in a recording."""

    @property
    def agent(self):
        """dragoman's name for the agent."""
        return self.name

    def install(self):
        """Install the pinned version unless it is there. Gives the words that run it."""
        raise NotImplementedError

    def configure(self, home, project, url):
        """Write the settings that point it at the mock. Gives its environment variables."""
        raise NotImplementedError

    def start(self, prompt):
        """The arguments that begin a conversation, and let the model's calls run unasked."""
        raise NotImplementedError

    def resume(self, conversation, prompt):
        """The arguments that take a turn in a conversation, and let calls run unasked."""
        raise NotImplementedError

    def conversations(self, machine):
        """The ids in its store, oldest first, without sub-agents and without dragoman's help."""
        raise NotImplementedError

    def is_side_request(self, body):
        """Whether a request is for a title, a summary or the like, and so is not a turn."""
        return not offers_tools(body)

    def export(self, machine, conversation):
        """Files for a recording that are not in the store, as a mapping from name to text."""
        return {}

    # The rest is optional. A test or a scenario that needs what a program lacks leaves it out.

    resume_on_screen = None
    """(screen, prompt): where `resume` only opens the full screen, types the prompt there."""
    listing = None
    """(machine, title): the text of its own list or picker. A picker waits for `title`."""
    shell = None
    """(command): the `call` that runs a shell command."""
    file_calls = None
    """(path): the calls that write "one" to a new file, read it and change it to "two"."""
    view_image = None
    """(path): the `call` that shows the model an image."""
    start_with_image = None
    """(prompt, path): like `start`, with an image attached."""
    delegate = None
    """(task): the `call` that hands a task to a sub-agent and waits for it."""
    compact = None
    """(machine, conversation, summary): makes it replace the history by this summary."""
    rewind = None
    """(machine, conversation, prompt, script): takes a turn in the place of the last one."""


def call(name, /, **arguments):
    """A block of the mock's script that calls a tool."""
    return {"call": name, "args": arguments}


def on_node(script):
    return [node_bin() / "node", script]


def write(path, content):
    """Write a settings file: text as it is, and anything else as JSON, which is YAML too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))


def oldest_first(folder, pattern):
    return sorted(folder.glob(pattern), key=lambda path: path.stat().st_mtime_ns)


def column(database, query):
    """The first column of a query's rows. A database that is not there yet has none."""
    if not database.exists():
        return []
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return [row[0] for row in connection.execute(query)]
