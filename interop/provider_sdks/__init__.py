"""The official SDKs as judges: of requests by their types, and of streams by reading them.

The real agents judge the transcripts that requests become.
"""

import os
import subprocess
import sysconfig

from interop import agents
from interop.toolbox import ROOT, venv


def sdk_python():
    pins = ("anthropic==2.25.0", "openai==3.77.0", "google-genai==3.12.0", "msgspec==0.23.0")
    return venv("provider-sdks", *pins) / "python"


def run_with_sdks(module, *words):
    """Runs a module where it can import the SDKs. Gives its output."""
    # The SDKs' own packages come first, and ours supply what dragoman needs besides.
    sdk_packages = next(sdk_python().parents[1].glob("lib/python*/site-packages"))
    folders = (ROOT, ROOT / "src", sdk_packages, sysconfig.get_path("purelib"))
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    command = [sdk_python(), "-m", module, *words]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def boto3_packages():
    return next(venv("aws-sdk", "boto3==1.45.11").parent.glob("lib/python*/site-packages"))


def install():
    boto3_packages()
    sdk_python()
    agents.install()
