"""The SDKs live in an environment of their own, so each judge runs there as a program."""

import os
import subprocess
import sysconfig

import pytest

from interop.provider_sdks import sdk_python
from interop.toolbox import ROOT
from tests.support.samples import SHARED, needs_shared

APIS = ("anthropic", "openai-chat", "openai-responses", "gemini")


def judge(program, *words):
    # The SDKs' own packages come first, and ours supply what dragoman needs besides.
    sdk_packages = next(sdk_python().parents[1].glob("lib/python*/site-packages"))
    folders = (ROOT, ROOT / "src", sdk_packages, sysconfig.get_path("purelib"))
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    command = [sdk_python(), "-m", f"interop.provider_sdks.{program}", *words]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout, end="")


@needs_shared
@pytest.mark.parametrize("target", APIS)
def test_converted_bodies_fit_the_sdks_types(target):
    judge("bodies", SHARED / "providers/recorded", target)


@needs_shared
@pytest.mark.parametrize("target", APIS)
def test_the_sdk_rebuilds_each_translated_stream(target):
    judge("replay", SHARED / "providers/recorded", target)


@pytest.mark.parametrize("api", APIS)
def test_every_request_field_of_the_sdk_is_classed(api):
    judge("request_fields", api)


@needs_shared
@pytest.mark.parametrize("target", APIS)
def test_the_sdk_sends_each_converted_request_as_it_is(target):
    judge("calls", SHARED / "providers/recorded", target)


@pytest.mark.parametrize("api", APIS)
def test_every_reply_field_of_the_sdk_is_classed(api):
    judge("reply_fields", api)


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("target", APIS)
def test_the_sdk_reads_each_reply_of_a_compatible_server(target):
    judge("compatible", SHARED / "providers/recorded-more", target)
