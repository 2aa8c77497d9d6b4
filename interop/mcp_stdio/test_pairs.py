import json
import subprocess
import sys
from pathlib import Path

import pytest

from interop.mcp_stdio import offerings, python_for, server_everything
from tests.mcp import official
from tests.mcp.official import MODERN, REVISIONS

HERE = Path(__file__).parent
OLDEST, WITH_AUDIO, WITH_FORMS, WITH_TASKS, _ = REVISIONS
QUICK = {
    (OLDEST, MODERN),
    (MODERN, OLDEST),
    (WITH_FORMS, MODERN),
    (MODERN, WITH_TASKS),
    (WITH_AUDIO, WITH_FORMS),
    (MODERN, MODERN),
}


def case(*revisions, quick):
    return pytest.param(*revisions, marks=[] if quick else [pytest.mark.slow])


def since(revision, first):
    return REVISIONS.index(revision) >= REVISIONS.index(first)


def tour(name, client, server_command, folder):
    """What the SDK's client saw, through a bridge without flags. Both legs are recorded."""
    tap = [sys.executable, HERE / "tap.py"]
    bridge = [sys.executable, "-m", "dragoman", "bridge", "--", *tap, folder / "server"]
    command = [python_for(client), HERE / "tour.py", name, *tap, folder / "client", *bridge]
    done = subprocess.run([*command, *server_command], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr[-6000:]
    return json.loads(done.stdout)


def check_both_legs(client, server, folder):
    def lines(leg, side):
        return [json.loads(line) for line in (folder / leg / side).read_bytes().splitlines()]

    if official.SCHEMAS.is_dir():
        official.check_traffic(client, lines("client", "out"), lines("client", "in"))
        # The opening requests go out before the server's revision is known.
        opening = ("server/discover", "initialize")
        later = [each for each in lines("server", "in") if each.get("method") not in opening]
        official.check_traffic(server, later, lines("server", "out"))


def text_of(result):
    return "\n".join(block.get("text", "") for block in result["content"])


@pytest.mark.parametrize(
    ("client", "server"), [case(c, s, quick=(c, s) in QUICK) for c in REVISIONS for s in REVISIONS]
)
def test_sdk_to_sdk(client, server, tmp_path):
    script = HERE / ("server_v2.py" if server == MODERN else "server_v1.py")
    seen = tour("fixture", client, [python_for(server), script], tmp_path)

    assert seen["revision"] == client
    assert seen["tools"] == [tool["name"] for tool in offerings.TOOLS]
    assert seen["resources"] == offerings.RESOURCES
    assert seen["prompts"] == offerings.PROMPTS
    assert seen["read"]["contents"][0]["text"] == "a note"
    assert seen["prompt"]["messages"] == offerings.greeting({"who": "Ada"})["messages"]
    assert text_of(seen["echo"]) == "héllo"
    assert text_of(seen["sample"]) == "four"
    assert text_of(seen["roots"]) == "file:///project"
    assert seen["progress"] == [1, 2, 3]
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
    check_both_legs(client, server, tmp_path)


@pytest.mark.parametrize("client", [case(c, quick=c in (OLDEST, MODERN)) for c in REVISIONS])
def test_server_everything(client, tmp_path):
    seen = tour("everything", client, server_everything(), tmp_path)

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
    check_both_legs(client, WITH_TASKS, tmp_path)
