"""boto3 judges Bedrock's Converse. It is pure Python, so its folder only joins our path."""

import os
import subprocess
import sys

from interop.provider_sdks import boto3_packages
from interop.toolbox import ROOT
from tests.support.samples import SHARED, needs_shared


@needs_shared
def test_boto3_sends_and_reads_what_is_written_for_bedrock():
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, boto3_packages())))}
    command = [sys.executable, "-m", "interop.provider_sdks.boto", SHARED / "providers"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout, end="")
