"""`dragoman serve` beside llm-rosetta's gateway, claude-code-router and LiteLLM.

An Anthropic client sends 200 messages and 15 tools, and a Chat provider streams 200 deltas back.
"""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from bench.mcp_stdio.driver import cpu_seconds, megabytes
from bench.measure import DRAGOMAN, Row
from bench.providers.replies import check_reply
from bench.providers.requests import request
from interop import toolbox
from tests.mcp.listening import free_port, listening

MODEL, KEY = "deepseek-chat", "sk-dummy-key"
ROUNDS, REQUESTS, WARM_UPS, WAVES = 3, 10, 6, 12
PACES = {"deltas at once": (0, 1 / 6), "deltas 2 ms apart": (0.002, 1 / 2.5)}
"""The seconds between deltas, and the share of the fastest peer's CPU that is allowed."""
MAX_MEGABYTES = 60


def install():
    router = toolbox.npm("claude-code-router", "@musistudio/claude-code-router@2.0.0")
    return {
        "llm-rosetta": toolbox.venv("rosetta-gateway", "llm-rosetta[gateway]==0.13.0"),
        "claude-code-router": router / "@musistudio/claude-code-router/dist/cli.js",
        "LiteLLM": toolbox.venv("litellm-proxy", "litellm[proxy]==1.108.22"),
    }


def _file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def _dragoman(program, folder, url, port):
    command = [DRAGOMAN, "serve", "--model", f"deepseek/{MODEL}", "--base-url", url]
    return [*command, "--listen", port], {"DEEPSEEK_API_KEY": KEY, "DRAGOMAN_TOKEN": KEY}


def _rosetta(program, folder, url, port):
    settings = {
        "providers": {"openai_chat": {"base_url": url, "api_key": KEY}},
        "models": {MODEL: "openai_chat"},
        "server": {"host": "127.0.0.1", "port": port, "open_on_no_keys": True},
    }
    return [program / "llm-rosetta-gateway", "-c", _file(folder / "rosetta.json", settings)], {}


def _router(program, folder, url, port):
    provider = {"name": "deepseek", "api_base_url": f"{url}/chat/completions", "api_key": KEY}
    provider |= {"models": [MODEL], "transformer": {"use": ["deepseek"]}}
    settings = {"HOST": "127.0.0.1", "PORT": port, "LOG": False, "Providers": [provider]}
    settings["Router"] = {"default": f"deepseek,{MODEL}"}
    _file(folder / ".claude-code-router/config.json", settings)
    return [toolbox.node_bin() / "node", program, "start"], {"HOME": str(folder)}


def _litellm(program, folder, url, port):
    parameters = {"model": f"hosted_vllm/{MODEL}", "api_base": url, "api_key": KEY}
    settings = {
        "model_list": [{"model_name": MODEL, "litellm_params": parameters}],
        "general_settings": {"master_key": KEY},
        "litellm_settings": {"num_retries": 0},
    }
    command = [program / "litellm", "--host", "127.0.0.1", "--port", port]
    command += ["--config", _file(folder / "litellm.yaml", settings)]
    return command, {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}


COMMANDS = {
    "dragoman": _dragoman,
    "llm-rosetta": _rosetta,
    "claude-code-router": _router,
    "LiteLLM": _litellm,
}


def _sent(port, body):
    connection = HTTPConnection("127.0.0.1", port)
    headers = {"x-api-key": KEY, "content-type": "application/json"}
    connection.request("POST", "/v1/messages", body, headers)
    return connection


def _ask(port, body):
    connection = _sent(port, body)
    check_reply(connection.getresponse().read())
    connection.close()


def _milliseconds(gateway, ask):
    """The CPU time that a request costs the gateway's processes."""
    before = cpu_seconds(gateway.pid)
    for _ in range(REQUESTS):
        ask(gateway.port)
    return (cpu_seconds(gateway.pid) - before) / REQUESTS * 1000


def _leave_early(port, body):
    connection = _sent(port, body)
    connection.getresponse().read(100)
    connection.close()


def _growth(gateway, body):
    """Its memory after waves of 200 streams at once, a quarter of whose clients leave early."""
    sizes = []
    with ThreadPoolExecutor(200) as pool:
        for _ in range(WAVES):
            clients = [_ask, _ask, _ask, _leave_early] * 50
            list(pool.map(lambda client: client(gateway.port, body), clients))
            sizes.append(megabytes(gateway.pid))
    case = f"resident after {WAVES} waves of 200 streams at once"
    return Row(case, "MB", sizes[-1], f"after {WAVES // 2}", sizes[WAVES // 2 - 1], 1.1)


def run():
    programs, provider_port = install(), free_port()
    body = json.loads(request("anthropic", 200, 15)) | {"model": MODEL, "stream": True}
    body = json.dumps(body).encode()
    ask = partial(_ask, body=body)
    with ExitStack() as stack:
        folder, gateways = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        for name, command in COMMANDS.items():
            port, url = free_port(), f"http://127.0.0.1:{provider_port}/v1"
            words, env = command(programs.get(name), folder, url, port)
            gateways[name] = stack.enter_context(listening(*words, env=env, port=port, quiet=True))
        for pace, (seconds, limit) in PACES.items():
            provider = (sys.executable, "-m", "bench.gateway.provider", "{port}", seconds)
            with listening(*provider, port=provider_port, quiet=True):
                for gateway in [*gateways.values()] * WARM_UPS:
                    ask(gateway.port)
                rounds = [
                    {name: _milliseconds(each, ask) for name, each in gateways.items()}
                    for _ in range(ROUNDS)
                ]
            costs = {name: median(each[name] for each in rounds) for name in gateways}
            ours = costs.pop("dragoman")
            for name, cost in costs.items():
                is_fastest = cost == min(costs.values())
                yield Row(
                    f"CPU a request, {pace}", "ms", ours, name, cost, limit if is_fastest else None
                )
        resident = {name: megabytes(each.pid) for name, each in gateways.items()}
        ours = resident.pop("dragoman")
        yield Row("resident", "MB", ours, "the limit", MAX_MEGABYTES, 1)
        yield from (Row("resident", "MB", ours, name, size) for name, size in resident.items())
        with listening(*provider, port=provider_port, quiet=True):
            yield _growth(gateways["dragoman"], body)
