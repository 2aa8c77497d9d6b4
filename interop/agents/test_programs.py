"""Each real program can be driven: it takes a turn, lists it, and sends it again on resuming."""

import json

import pytest

from interop.agents import scenarios
from interop.agents.programs import PROGRAMS
from interop.agents.scenarios import FIRST_ANSWER, FIRST_PROMPT, say

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_turn_and_a_resume(machine, name):
    program = PROGRAMS[name]
    conversation = (scenarios.tools if program.shell else scenarios.plain)(machine, program)
    expected = [FIRST_PROMPT, "2 apples", "No such file"] if program.shell else [FIRST_PROMPT]
    if program.resume:
        machine.resume(name, conversation)
        expected.append(FIRST_ANSWER)
    sent = [json.dumps(request["body"]) for request in machine.requests if not request["side"]]
    assert [text for text in expected if text not in sent[-1]] == []


@pytest.mark.parametrize("name", [name for name in PROGRAMS if PROGRAMS[name].listing])
def test_its_own_list(machine, name):
    title = say(FIRST_PROMPT) | {"side": True}
    conversation = machine.start(name, FIRST_PROMPT, [title, title])
    listing = PROGRAMS[name].listing(machine, FIRST_PROMPT)
    assert FIRST_PROMPT in listing or conversation in listing
