"""The `html` page in headless Chromium."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from interop.toolbox import venv

_SYSTEM_PATH = "/usr/bin:/bin"


def install():
    if not shutil.which("chromium", path=_SYSTEM_PATH):
        env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        for words in (["update"], ["install", "-y", "--no-install-recommends", "chromium"]):
            apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300", *words]
            subprocess.run(apt, env=env, stdout=subprocess.DEVNULL, check=True)
    return venv("page", "playwright==1.66.1")


def visit(*visits):
    """Open each page, and give what was seen there. `browser.py` says what a visit may ask."""
    command = [install() / "python", Path(__file__).with_name("browser.py")]
    asked = json.dumps(visits, default=str)
    done = subprocess.run(command, input=asked, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)
