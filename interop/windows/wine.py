"""Wine in a Debian root of its own, with Windows' Python and this checkout installed.

Wine 10 comes from Debian 13, since the Windows builds of the agents do not start on older ones.
"""

import os
import shutil
import subprocess
import sys
import tomllib

from interop import toolbox
from interop.toolbox import ROOT, TOOLS

PYTHON = "3.12"
CLAUDE = "@anthropic-ai/claude-code-win32-x64"
CLAUDE_VERSION = "2.1.358"

DEBIAN = TOOLS / "wine-debian"
PREFIX = TOOLS / "wine-prefix"
DRIVE = PREFIX / "drive_c"
CHECKOUT = DRIVE / "dragoman"

# A prefix has one wineserver, which owns its sockets. So each run has its own, and they take turns.
_RUN_IN_ROOT = r"""
root=$1 prefix=$2 folder=$3; shift 3
mount --bind "$prefix" "$root/mnt" &&
mount --rbind /proc "$root/proc" &&
mount --rbind /dev "$root/dev" &&
exec chroot "$root" sh -c '
    cd "/mnt/drive_c/$0" 2>/dev/null
    timeout "$SECONDS_ALLOWED" wine "$@"; status=$?
    wineserver -k; wineserver -w; exit $status' "$folder" "$@"
"""
_VARIABLES = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/mnt",
    "USER": "ana",
    "LANG": "C.UTF-8",
    "XDG_RUNTIME_DIR": "/tmp",
    "WINEPREFIX": "/mnt",
    "WINEARCH": "win64",
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d",
    "WINEPATH": r"C:\py;C:\py\Library\bin;C:\py\Scripts;C:\agents",
}


def run(*command, folder="dragoman", variables=(), stdin=b"", seconds=300, status=0):
    """Run a Windows program in a `folder` of drive C, and give its two outputs as text."""
    namespaces = "-m" if os.geteuid() == 0 else "-rm"
    shell = ["sh", "-c", _RUN_IN_ROOT, "sh", DEBIAN, PREFIX, folder]
    done = subprocess.run(
        ["flock", TOOLS / "wine-run.lock", "unshare", namespaces, *shell, *map(str, command)],
        env=_VARIABLES | {"SECONDS_ALLOWED": str(seconds)} | dict(variables),
        input=stdin,
        capture_output=True,
    )
    out, err = (
        each.decode(errors="replace").replace("\r\n", "\n") for each in (done.stdout, done.stderr)
    )
    assert status in (None, done.returncode), f"{command} exited {done.returncode}:\n{out}{err}"
    return out, err


def install():
    _install_wine()
    _install_python()
    _install_libraries()
    _install_claude_code()
    install_checkout()


def _install_wine():
    with toolbox.installing(DEBIAN.name, ["trixie"]) as lacking:
        if lacking:
            if not shutil.which("mmdebstrap"):
                sys.exit("installing Wine needs mmdebstrap on PATH")
            packages = "--include=wine,wine64"
            toolbox.run("mmdebstrap", "--quiet", "--variant=apt", packages, "trixie", DEBIAN)


def _install_python():
    with toolbox.installing(PREFIX.name, [f"python={PYTHON}"]) as lacking:
        if lacking:
            PREFIX.mkdir()
            run("wineboot", "--init")
            run("winecfg", "-v", "win10")
            for_windows = ("--platform", "win-64", "-c", "conda-forge", f"python={PYTHON}")
            toolbox.run("micromamba", "create", "-y", "-q", "-p", DRIVE / "py", *for_windows)
            # micromamba puts pip where Linux has it.
            misplaced = DRIVE / f"py/lib/python{PYTHON}/site-packages"
            shutil.copytree(misplaced, DRIVE / "py/Lib/site-packages", dirs_exist_ok=True)
            shutil.rmtree(DRIVE / "py/lib")


def _install_libraries():
    """Unlike pip, uv can choose them as Windows would."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["oauth"]]
    uv = toolbox.venv("uv", "uv>=0.8") / "uv"
    for_windows = (
        "--python-platform",
        "windows",
        "--python-version",
        PYTHON,
        "--only-binary=:all:",
    )
    target = ("--target", DRIVE / "py/Lib/site-packages", "--python", sys.executable)
    toolbox.run(
        uv,
        "pip",
        "install",
        *for_windows,
        *target,
        *wanted,
        "hatchling",
        "editables",
        "hypothesis",
        "import-linter",
        "pytest",
    )


def _install_claude_code():
    pin = f"{CLAUDE}@{CLAUDE_VERSION}"
    # Without --force, npm refuses a package for another system.
    program = toolbox.npm("claude-windows", pin, "--force") / CLAUDE / "claude.exe"
    (DRIVE / "agents").mkdir(exist_ok=True)
    shutil.copy(program, DRIVE / "agents")


def install_checkout():
    """Copy the project to drive C and install it there: only Windows' pip makes dragoman.exe."""
    shutil.rmtree(CHECKOUT, ignore_errors=True)
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (CHECKOUT / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, CHECKOUT / name)
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check")
    run("python", "-m", "pip", "install", "--quiet", *offline, "--editable", ".")
