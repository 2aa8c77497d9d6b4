"""Each real program can be driven: it takes a turn with a call, resumes it, and lists it."""

import json

import pytest

from interop.agents.programs import PROGRAMS

PROMPT, ANSWER = "What is in the cart?", "The cart holds two apples."


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_turn_and_a_resume(machine, name):
    program = PROGRAMS[name]
    (machine.project / "cart.txt").write_text("2 apples\n")
    script, expected = [{"blocks": [{"text": ANSWER}]}], [PROMPT, ANSWER]
    if program.shell:
        thought = {"thinking": "The cart is in a file."}
        # Qwen Code sometimes loses the output of a command that ends at once.
        script.insert(0, {"blocks": [thought, program.shell("cat cart.txt; sleep 0.3")]})
        expected.append("2 apples")
    conversation = machine.start(
        name, PROMPT, [*script, {"side": True, "blocks": [{"text": PROMPT}]}]
    )
    if program.resume:
        sent = json.dumps(machine.resume(name, conversation))
        assert [text for text in expected if text not in sent] == []
