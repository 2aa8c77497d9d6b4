"""Conversations that any real agent can be made to have with the mock.

Each scenario takes a machine and a program, and gives the id of the conversation.
"""

import struct
import zlib

FIRST_PROMPT = "What is in the cart?"
FIRST_ANSWER = "The cart holds two apples."
SUMMARY = "In short: the cart holds two apples, at 3 in all."
TASK = "Count the lines of cart.txt."
OWN_WORDS = (FIRST_PROMPT, "apple", "pear.", "cart.txt", "It has 1 line.", "What is this?")
"""A text with any of these is part of a scenario, however much an agent has wrapped around it."""


def say(text):
    return {"blocks": [{"text": text}]}


def shell(program, command):
    # Qwen Code sometimes loses the output of a command that ends at once.
    return program.shell(f"sleep 0.2; {command}; sleep 0.2")


def plain(machine, program):
    answer = {"blocks": [{"thinking": "A question about the cart."}, {"text": FIRST_ANSWER}]}
    return machine.start(program.name, FIRST_PROMPT, [answer])


def tools(machine, program):
    """Thinking, a command, a command that fails, and the agent's tools for files."""
    _fill_cart(machine)
    opening = [{"thinking": "The cart is in a file."}, {"text": "I will look."}]
    calls = [program.shell("sleep 0.2; cat missing.txt || { sleep 0.2; exit 3; }")]
    if program.file_calls:
        calls += program.file_calls(str(machine.project / "note.txt"))
    script = [
        {"blocks": [*opening, shell(program, "cat cart.txt")]},
        *({"blocks": [call]} for call in calls),
        say(FIRST_ANSWER),
    ]
    return machine.start(program.name, FIRST_PROMPT, script)


def parallel(machine, program):
    _fill_cart(machine)
    calls = [shell(program, "cat cart.txt"), shell(program, "wc -l cart.txt")]
    return machine.start(program.name, FIRST_PROMPT, [{"blocks": calls}, say(FIRST_ANSWER)])


def image(machine, program):
    """An image in the prompt where the agent can attach one, or else in a tool's result."""
    path, script = machine.project / "apple.png", [say("A red square.")]
    path.write_bytes(_red_square())
    if program.start_with_image:
        return machine.start(program.name, "What is this?", script, image=path)
    script.insert(0, {"blocks": [program.view_image(str(path))]})
    return machine.start(program.name, "What is in apple.png?", script)


def compaction(machine, program):
    program.compact(machine, _two_turns(machine, program), SUMMARY)
    return _take_turn(machine, program, "Add a pear.", "Added.")


def rewind(machine, program):
    """The second turn is taken back, and another takes its place."""
    conversation = _two_turns(machine, program)
    program.rewind(machine, conversation, "Add a pear instead.", [say("Added.")])
    return program.conversations(machine)[-1]


def subagent(machine, program):
    script = [{"blocks": [program.delegate(TASK)]}, say("It has 1 line."), say("One line.")]
    return machine.start(program.name, "How long is cart.txt?", script)


def supported_by(program):
    """The scenarios that a program can be driven through, by name."""
    abilities = {
        plain: True,
        tools: program.shell,
        parallel: program.shell,
        image: program.start_with_image or program.view_image,
        compaction: program.compact,
        rewind: program.rewind,
        subagent: program.delegate,
    }
    return {scenario.__name__: scenario for scenario, ability in abilities.items() if ability}


def _two_turns(machine, program):
    plain(machine, program)
    return _take_turn(machine, program, "And what is the total?", "The total is 3.")


def _take_turn(machine, program, prompt, answer):
    """Go on with the newest conversation. Gives its id, which some agents change on resuming."""
    machine.resume(program.name, program.conversations(machine)[-1], prompt, [say(answer)])
    return program.conversations(machine)[-1]


def _fill_cart(machine):
    (machine.project / "cart.txt").write_text("2 apples\n")


def _red_square(side=32):
    def chunk(kind, data):
        checksum = zlib.crc32(kind + data)
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)

    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)  # 8 bits each of red, green, blue
    rows = (b"\0" + b"\xd0\x20\x20" * side) * side
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks
