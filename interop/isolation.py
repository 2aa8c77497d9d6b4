"""A network namespace with only loopback, an empty environment and a scratch home.

`python -m interop.isolation COMMAND...` runs any command there.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile

from interop.toolbox import ROOT, TOOLS

_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def is_isolated():
    return os.environ.get("INTEROP_ISOLATED") == "1" and not _has_routes()


def _has_routes():
    with open("/proc/net/route") as routes:
        return len(routes.readlines()) > 1


def run_isolated(command):
    """Run a command in isolation, and give its exit status."""
    unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
    with tempfile.TemporaryDirectory(prefix="home-") as home:
        env = {
            "HOME": home,
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(ROOT),
            "INTEROP_TOOLS": str(TOOLS),
            "INTEROP_ISOLATED": "1",
            "CI": os.environ.get("CI", ""),
        }
        inside = [sys.executable, "-m", "interop.isolation", *map(str, command)]
        return subprocess.run([*unshare, *inside], env=env).returncode


if __name__ == "__main__":
    if not is_isolated():
        sys.exit(run_isolated(sys.argv[1:]))
    with socket.socket() as probe:
        fcntl.ioctl(probe, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    os.execvp(sys.argv[1], sys.argv[1:])
