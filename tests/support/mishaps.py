"""Handoffs that go wrong, each in a process of its own, and what must hold after any of them."""

import multiprocessing
import os
import sys
import threading
import traceback
from contextlib import contextmanager
from functools import partial

from dragoman import catalog
from dragoman.cli.main import main
from tests.support.systems import IS_WINDOWS
from tests.support.transcripts import dumped, events

_SIGKILL = 9
KILLED = _SIGKILL if IS_WINDOWS else -_SIGKILL
_CHANGES = ("os.mkdir", "os.rename", "os.remove", "subprocess.Popen")


def files_in(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != "lock"
    }


def start_handoff(conversation, tool, mishap=None):
    """Gives a function that waits for the exit status. `mishap` is set up in the new process."""
    processes = multiprocessing.get_context("spawn" if IS_WINDOWS else "fork")
    process = processes.Process(target=_hand_off, args=(conversation, tool, mishap))
    process.start()
    return lambda: process.join() or process.exitcode


def _hand_off(conversation, tool, mishap):
    status = 99
    try:
        with open(os.devnull, "w") as sys.stdout:
            sys.stderr = sys.stdout
            if mishap is not None:
                mishap()
            status = main(["handoff", conversation, "--to", tool])
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(status)


def kill_at(step):
    """Dies just before that change to the disk, counted from 0."""
    return partial(_kill_at, step)


def _kill_at(step):
    def hook(event, arguments):
        nonlocal step
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in _CHANGES) and (step := step - 1) < 0:
            os.kill(os.getpid(), _SIGKILL)

    sys.addaudithook(hook)


def files_limited_to(size):
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@contextmanager
def growing(path):
    """Another thread adds prompts to a Claude Code file, in writes that end within a line."""

    def write():
        with open(path, "ab", buffering=0) as file:
            for number in range(20_000):
                message = {"role": "user", "content": f"more {number}"}
                line = dumped({"type": "user", "uuid": f"more-{number}", "message": message})
                file.write(line[:30])
                if done.wait(0.0002):
                    return
                file.write(line[30:])
                begun.set()

    begun, done, writer = threading.Event(), threading.Event(), threading.Thread(target=write)
    writer.start()
    begun.wait()
    try:
        yield
    finally:
        done.set()
        writer.join()


def said(tool, data):
    return [event.text for event in events(tool, data) if event.kind != "signature"]


def listed(tool):
    """Each conversation that the tool would list: its texts, and those of its sub-agents."""
    home = catalog.tool(tool).store()

    def told(stored):
        with home.open(stored) as source:
            return said(tool, source.read())

    return {
        each.id: [told(each), *map(told, home.subagents(each))] for each in home.conversations()
    }
