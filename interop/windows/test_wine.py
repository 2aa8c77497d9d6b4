import json
import shutil

import pytest

from interop.agents.mock_model import Mock
from interop.agents.program import KEY
from interop.toolbox import ROOT
from interop.windows import wine
from tests.support.recordings import lay_out, recording

pytestmark = pytest.mark.slow

FOLDERS = sorted({path.parent.name for path in ROOT.glob("tests/*/test_*.py")})
LOOSE_FILES = sorted(path.name for path in ROOT.glob("tests/test_*.py"))


@pytest.mark.parametrize("part", [*FOLDERS, *LOOSE_FILES])
def test_the_unit_tests_pass(part):
    wine.run(
        "python", "-m", "pytest", "-q", "-p", "no:cacheprovider", f"tests/{part}", seconds=1800
    )


@pytest.fixture
def person():
    """A user whose name has a space and an accent. Gives two spellings of the home."""
    name = "users/Ana María"
    shutil.rmtree(wine.DRIVE / name, ignore_errors=True)
    (wine.DRIVE / name / "shop").mkdir(parents=True)
    return name, "C:\\" + name.replace("/", "\\")


def run_as(person, *command, **variables):
    """Wine sets USERPROFILE itself, so a batch file changes it."""
    folder, home = person
    (wine.DRIVE / "as.cmd").write_text(
        "@set USERPROFILE=%TEST_HOME%\n@set DRAGOMAN_HOME=%TEST_HOME%\\dragoman\n@%*\n"
    )
    variables["TEST_HOME"] = home
    return wine.run(
        "cmd", "/c", "C:\\as.cmd", *command, folder=f"{folder}/shop", variables=variables
    )[0]


def test_the_windows_build_of_the_target_resumes_a_handoff(person):
    folder, home = person
    lay_out("codex", "tools", wine.DRIVE / folder, f"{home}\\shop")
    source = recording("codex", "tools")
    handed = json.loads(
        run_as(person, "dragoman", "handoff", source.id, "--to", "claude", "--json")
    )
    assert handed["command"] == f"claude --resume {handed['id']}"

    with Mock([{"blocks": [{"text": "Carrying on."}]}]) as mock:
        said = run_as(
            person,
            *handed["command"].split(),
            "-p",
            "Please continue.",
            ANTHROPIC_BASE_URL=mock.url,
            ANTHROPIC_API_KEY=KEY,
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        )
    assert "Carrying on." in said
    (request,) = (each["body"] for each in mock.requests if not each["side"])
    blocks = [block for message in request["messages"] for block in message["content"]]
    assert sum(isinstance(each, dict) and each["type"] == "tool_result" for each in blocks) > 1

    back = json.loads(
        run_as(person, "dragoman", "handoff", handed["id"], "--to", "codex", "--json")
    )
    assert "Carrying on." in run_as(person, "dragoman", "show", back["id"])


def test_a_call_is_bridged_on_stdio_to_the_official_sdk_behind_a_shim():
    server = "python C:\\dragoman\\interop\\mcp_stdio\\server_one_era.py initialize"
    (wine.DRIVE / "agents/greeter.cmd").write_text(f"@{server}\n")
    bridge = ("dragoman", "bridge", "--client-revision", "2024-11-05", "--", "greeter")
    assert wine.run("dragoman", "call", "hello", "--", *bridge)[0].startswith("hello\n")
