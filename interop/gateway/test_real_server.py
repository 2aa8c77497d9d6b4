"""The gateway in front of a real model server, with the official SDKs and a real agent."""

import json
import sys

import pytest

from interop.gateway import ollama
from interop.gateway.running import run_agent
from interop.provider_sdks import run_with_sdks
from interop.provider_sdks.recordings import APIS
from tests.mcp.listening import listening

pytestmark = pytest.mark.slow

MODEL, TOKEN = f"ollama/{ollama.MODEL}", "the-clients-token"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ollama.serving(tmp_path_factory.mktemp("ollama")) as url:
        yield url


@pytest.mark.parametrize("api", APIS)
def test_the_sdk_gets_text_and_a_tool_call(server, api):
    command = [sys.executable, "-m", "dragoman", "serve", "--model", MODEL, "--base-url", server]
    with listening(*command, "--listen", "{port}", env={"DRAGOMAN_TOKEN": TOKEN}) as gateway:
        url = f"http://127.0.0.1:{gateway.port}"
        answer, call = json.loads(run_with_sdks("interop.gateway.sdk_client", url, TOKEN, api))
    assert "Paris" in answer["text"] and answer["input_tokens"] and answer["output_tokens"]
    assert call["calls"] == [["weather", {"city": "Rome"}]]


def test_pi_gets_an_answer(server, machine):
    prompt = ["--system-prompt", "Be brief.", "-p", "What is the capital of France?"]
    status, out, err = run_agent(machine, "pi", MODEL, server, ["--no-tools", *prompt])
    assert status == 0 and "Paris" in out, out + err
