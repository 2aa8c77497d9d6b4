"""python -m interop.agents.record PROGRAM [SCENARIO...] [-o FOLDER]

Has a real agent go through the scenarios that it supports. Each gets a folder with what the agent
stored, and with the request that it sent on resuming that.
"""

import argparse
import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

from interop import agents
from interop.agents.machine import Machine
from interop.agents.programs import PROGRAMS
from interop.agents.scenarios import OWN_WORDS, supported_by
from interop.agents.scrubbing import Scrubber
from interop.isolation import run_isolated
from tests.support.recordings import RECORDINGS, SHOP

DEMO = Path(SHOP).parent


def record(program, scenario, folder):
    with _empty_machine(program) as machine:
        conversation = scenario(machine, program)
        exports = program.export(machine, conversation)
        stored = _stored_files(machine.home / program.store, program)
        resumed = {"id": conversation}
        if program.resume:
            body = machine.resume(program.name, conversation)
            path = next(each["path"] for each in machine.requests if each["body"] is body)
            resumed |= {"path": path, "body": body}
    scrubber = Scrubber([request["body"] for request in machine.requests], OWN_WORDS)
    if program.resume:
        resumed["body"] = scrubber.request(resumed["body"])
    files = {name: _scrubbed(content, scrubber) for name, content in (stored | exports).items()}
    files["resume-request.json"] = json.dumps(resumed, indent=1).encode() + b"\n"
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


@contextlib.contextmanager
def _empty_machine(program):
    """Some agents hash the project's path, so a recording must be made at the path that it names.

    The mount is seen only in this process's own mount namespace.
    """
    DEMO.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", DEMO], check=True)
    with contextlib.closing(Machine(DEMO, program.name)) as machine:
        yield machine


def _stored_files(store, program):
    """Each file's text or bytes by its name. A database gives its tables, for a dump."""
    files = {}
    for pattern in program.stored_files:
        for path in filter(Path.is_file, store.glob(pattern)):
            name, data = str(path.relative_to(store)), path.read_bytes()
            if data.startswith(b"SQLite format 3"):
                files[f"{name}.sql"] = _tables(path, program.stored_tables)
                continue
            try:
                files[name] = data.decode()
            except UnicodeDecodeError:
                files[name] = data
    return files


def _tables(path, names):
    """The name, the CREATE statement and the rows of each table."""
    definition = "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?"
    with contextlib.closing(sqlite3.connect(path)) as database:
        return [
            (
                name,
                database.execute(definition, [name]).fetchone()[0],
                database.execute(f'SELECT * FROM "{name}"').fetchall(),
            )
            for name in names
        ]


def _scrubbed(content, scrubber):
    if isinstance(content, bytes):
        return content
    if isinstance(content, str):
        return scrubber.file(content).encode()
    statements = []
    with contextlib.closing(sqlite3.connect(":memory:")) as quoting:
        for name, definition, rows in content:
            statements.append(definition)
            for row in rows:
                query = f"SELECT {', '.join(['quote(?)'] * len(row))}"
                literals = quoting.execute(query, scrubber.value(list(row))).fetchone()
                statements.append(f'INSERT INTO "{name}" VALUES({",".join(literals)})')
    return "".join(f"{statement};\n" for statement in statements).encode()


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("program", choices=PROGRAMS)
    parser.add_argument("scenarios", nargs="*", help="default: all that the program supports")
    parser.add_argument("-o", "--output", type=Path, help="default: tests/recordings/PROGRAM")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    program = PROGRAMS[arguments.program]
    supported = supported_by(program)
    if unsupported := set(arguments.scenarios) - set(supported):
        parser.error(f"{program.name} has {', '.join(supported)}, but not {unsupported.pop()}")
    if not arguments.inside:
        agents.install([program.name])
        again = [sys.executable, "-m", __spec__.name, "--inside", *sys.argv[1:]]
        sys.exit(run_isolated(["unshare", "--mount", *again]))
    for name in arguments.scenarios or supported:
        folder = (arguments.output or RECORDINGS / program.name) / name
        record(program, supported[name], folder)
        print(folder)


if __name__ == "__main__":
    main()
