"""Running `tour.py` on one SDK, and judging what it saw."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from interop.mcp_stdio import offerings, python_for
from tests.mcp.official import MODERN, REVISIONS

HERE = Path(__file__).parent
BRIDGE = [sys.executable, "-m", "dragoman", "bridge"]
_, WITH_AUDIO, WITH_FORMS, WITH_TASKS, _ = REVISIONS


def case(*revisions, quick):
    return pytest.param(*revisions, marks=[] if quick else [pytest.mark.slow])


def since(revision, first):
    return REVISIONS.index(revision) >= REVISIONS.index(first)


def text_of(result):
    return "\n".join(block.get("text", "") for block in result["content"])


def fixture_server(revision):
    return [python_for(revision), HERE / ("server_v2.py" if revision == MODERN else "server_v1.py")]


def url_of(listener, revision, path):
    """The stateless revision has only the one transport."""
    return listener.url.replace("mcp", "mcp" if revision == MODERN else path)


def take_tour(name, client, *server):
    command = [python_for(client), HERE / "tour.py", name, *server]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr[-6000:]
    return json.loads(done.stdout)


def what_works(calls, client, *server):
    """The first text of each call that succeeds."""
    seen = take_tour(json.dumps(calls), client, *server)
    succeeded = (name for name in calls if "content" in seen[name] and not seen[name]["isError"])
    return {name: seen[name]["content"][0]["text"] for name in succeeded}


def check_fixture_tour(seen, client, server):
    assert seen["revision"] == client
    assert seen["tools"] == [tool["name"] for tool in offerings.TOOLS]
    assert seen["resources"] == offerings.RESOURCES
    assert seen["prompts"] == offerings.PROMPTS
    assert seen["read"]["contents"][0]["text"] == "a note"
    assert seen["prompt"]["messages"] == offerings.greeting({"who": "Ada"})["messages"]
    assert text_of(seen["echo"]) == "héllo"
    assert text_of(seen["sample"]) == "four"
    assert text_of(seen["roots"]) == "file:///project"
    assert seen["progress"] == [1, 2, 3], seen["progress"]
    assert len(seen["changes"]) == 2
    assert text_of(seen["cancelled"]) == "1"
    if since(client, WITH_FORMS) and since(server, WITH_FORMS):
        assert text_of(seen["elicit"]) == "Ada"
    else:
        assert "refused" in seen["elicit"] or seen["elicit"]["isError"]
    rich = json.dumps(seen["rich"])
    assert (offerings.AUDIO["data"] in rich) == since(server, WITH_AUDIO)
    assert (offerings.URI in rich) == since(server, WITH_FORMS)
    if server == MODERN:
        assert "[1,2]" in rich or seen["rich"]["structuredContent"] == [1, 2]


def check_everything_tour(seen, client):
    assert seen["revision"] == client
    assert text_of(seen["echo"]) == "Echo: héllo"
    assert "image" in [block["type"] for block in seen["image"]["content"]]
    assert seen["annotated"]["content"][0]["annotations"]["priority"] == 1
    assert json.dumps(seen["links"]).count("demo://resource/dynamic") == 2
    assert "humidity" in text_of(seen["structured"])
    assert "four" in text_of(seen["sample"])
    assert "file:///project" in text_of(seen["roots"])
    assert ("Ada" in json.dumps(seen["elicit"])) == since(client, WITH_FORMS)
    if client != WITH_TASKS:  # That client sees the tool's task support, and must ask for a task.
        assert "Research Report: bridges" in text_of(seen["task"])
    assert seen["read"]["contents"][0]["text"]
    assert seen["templates"]["resourceTemplates"]
    assert seen["prompt"]["messages"]
    assert seen["progress"][:2] == [1, 2]
    assert seen["changes"] == ["notifications/resources/updated"]
