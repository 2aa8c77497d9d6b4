"""Faults planted in real recordings, without dragoman's help."""

import copy
import json
from base64 import b64encode
from typing import NamedTuple

from tests.support.recordings import SHOP, moved, recording

FERNET_TOKEN = "gAAAAABo" + "Zm9yZWlnbg-_" * 8
PROTOBUF_SIGNATURE = b64encode(b"\x12\xa4\x01\x0a\x46" + bytes(range(90))).decode()
NOT_AN_IMAGE = b64encode(b"<html>404 Not Found</html>").decode()
STRAY_OUTPUT = "output of a lost call"


def objects(value):
    if isinstance(value, dict | list):
        yield from [value] if isinstance(value, dict) else ()
        for member in value.values() if isinstance(value, dict) else value:
            yield from objects(member)


class Planted(NamedTuple):
    id: str
    data: bytes
    records: list
    faulty: int
    """The index of the record that has the fault."""
    line: int


class Recorded:
    """The recording `tools`, which has reasoning, parallel calls and then single ones."""

    def __init__(self, tool, project):
        self.recording = recording(tool, "tools")
        text = moved(self.recording.path.read_text("utf-8"), project)
        self.records = self.decode(text)

    def decode(self, text):
        return [json.loads(line) for line in text.split("\n") if line]

    def encode(self):
        """The bytes, and the line of the first record."""
        return "".join(f"{_dump(record)}\n" for record in self.records).encode(), 1

    def find(self, nth=0, **members):
        """The index of a record that speaks, and the object in it that has these members."""
        found = [
            (index, each)
            for index, record in enumerate(self.records)
            for each in objects(self.said(record))
            if members.items() <= each.items()
        ]
        return found[nth]

    def prompt(self):
        found = (
            (index, each, key)
            for index, record in enumerate(self.records)
            for each in objects(self.said(record))
            for key in ("text", "content")
            if isinstance(each.get(key), str) and "Round the cart" in each[key]
        )
        return next(found)

    def half_surrogate(self):
        index, holder, key = self.prompt()
        holder[key] += " \ud83d"
        return index

    def empty_block(self):
        return self.add_to_prompt(self.text_block(""))

    def bad_image(self):
        return self.add_to_prompt(self.image_block(NOT_AN_IMAGE))

    def torn_line(self):
        """A crash cuts a line short, and the next record is written straight after it."""
        index = self.prompt()[0]
        line = _dump(self.records[index])
        self.records[index] = _Line(line[:25] + line)
        return index

    def lost_header(self):
        del self.records[0]
        return 0

    def torn_end(self):
        self.records.append(_Line(_dump(self.records[self.prompt()[0]])[:60]))
        return len(self.records) - 1


class _Line(str):
    pass


def _dump(record):
    return record if isinstance(record, _Line) else json.dumps(record, separators=(",", ":"))


class Tree(Recorded):
    def remove(self, index):
        gone = self.records.pop(index)
        for record in self.records:
            if record.get(self.parent) == gone[self.id]:
                record[self.parent] = gone[self.parent]

    def said(self, record):
        is_message = isinstance(record, dict) and record["type"] in ("user", "assistant", "message")
        return record["message"] if is_message else None

    def text_block(self, text):
        return {"type": "text", "text": text}

    def add_to_prompt(self, block):
        index = self.prompt()[0]
        message = self.records[index]["message"]
        content = message["content"]
        message["content"] = [self.text_block(content)] if isinstance(content, str) else content
        message["content"].append(block)
        return index

    def unanswered_call(self, nth=3):
        index, call = self.find(nth, type=self.call)
        self.remove(self.find(**{self.answers: call["id"]})[0])
        return index

    def unanswered_parallel_call(self):
        return self.unanswered_call(1)

    def unanswered_last_call(self):
        index = self.find(-1, type=self.call)[0]
        del self.records[index + 1 :]
        return index

    def doubled_call(self):
        first, (index, call) = self.find(type=self.call)[1], self.find(4, type=self.call)
        self.find(**{self.answers: call["id"]})[1][self.answers] = call["id"] = first["id"]
        return index

    def orphan_result(self, nth=3):
        index, _ = self.find(**{self.answers: self.find(nth, type=self.call)[1]["id"]})
        stray = copy.deepcopy(self.records[index])
        held = next(each for each in objects(stray["message"]) if self.answers in each)
        held |= {self.answers: "toolu_lost", "content": [self.text_block(STRAY_OUTPUT)]}
        stray |= {self.id: "stray", self.parent: stray[self.id]}
        for record in self.records:
            if record.get(self.parent) == stray[self.parent]:
                record[self.parent] = "stray"
        self.records.insert(index + 1, stray)
        return index + 1

    def doubled_line(self):
        index = self.find(3, type=self.call)[0]
        self.records.insert(index, self.records[index])
        return index + 1

    def broken_chain(self):
        index = self.find(4, type=self.call)[0]
        self.records[index][self.parent] = "lost"
        return index

    def orphan_among_results(self):
        return self.orphan_result(0)

    def unsigned_thinking(self):
        index, thought = self.find(type="thinking")
        del thought[self.signature]
        return index

    def foreign_thinking(self):
        index, thought = self.find(type="thinking")
        thought[self.signature] = FERNET_TOKEN
        return index


class ClaudeCode(Tree):
    id, parent, call, answers, signature = (
        "uuid",
        "parentUuid",
        "tool_use",
        "tool_use_id",
        "signature",
    )

    def image_block(self, data):
        return {
            "type": "image",
            "source": {"type": "base64", "media_type": "image/png", "data": data},
        }

    lost_header = None

    def stray_result(self):
        index = self.find(type="tool_result")[0]
        self.records[index][self.parent] = "lost"
        return index

    def empty_failure(self):
        index, result = self.find(-1, is_error=True)
        result["content"] = ""
        return index


class Pi(Tree):
    id, parent, call, answers, signature = (
        "id",
        "parentId",
        "toolCall",
        "toolCallId",
        "thinkingSignature",
    )

    def image_block(self, data):
        return {"type": "image", "mimeType": "image/png", "data": data}

    def missing_usage(self):
        index, reply = self.find(-1, role="assistant")
        del reply["usage"]
        return index


class Codex(Recorded):
    def said(self, record):
        return record["payload"] if record["type"] == "response_item" else None

    def text_block(self, text):
        return {"type": "input_text", "text": text}

    def image_block(self, data):
        return {"type": "input_image", "image_url": f"data:image/png;base64,{data}"}

    def add_to_prompt(self, block):
        index = self.prompt()[0]
        self.records[index]["payload"]["content"].append(block)
        return index

    def _pair(self, nth):
        index, call = self.find(nth, type="custom_tool_call")
        return index, call, *self.find(type="custom_tool_call_output", call_id=call["call_id"])

    def unanswered_call(self):
        index, _, answered_at, _ = self._pair(1)
        del self.records[answered_at]
        return index

    def doubled_call(self):
        index, call, _, output = self._pair(1)
        call["call_id"] = output["call_id"] = self._pair(0)[1]["call_id"]
        return index

    def orphan_result(self):
        index = self._pair(1)[2]
        stray = copy.deepcopy(self.records[index])
        stray["payload"] |= {"call_id": "call_lost", "output": STRAY_OUTPUT}
        self.records.insert(index + 1, stray)
        return index + 1

    def unsigned_thinking(self):
        index, reasoning = self.find(type="reasoning")
        del reasoning["encrypted_content"]
        return index

    def foreign_thinking(self):
        index, reasoning = self.find(type="reasoning")
        reasoning["encrypted_content"] = PROTOBUF_SIGNATURE
        return index

    def bare_content(self):
        index, holder, _ = self.prompt()
        self.records[index]["payload"]["content"] = holder["text"]
        return index


class GeminiCli(Recorded):
    def said(self, record):
        """A message is logged again at each change, and the last copy stands."""
        copies = [each for each in self.records if "id" in each and each["id"] == record.get("id")]
        return record if copies and record is copies[-1] else None

    def text_block(self, text):
        return {"text": text}

    def image_block(self, data):
        return {"inlineData": {"mimeType": "image/png", "data": data}}

    def add_to_prompt(self, block):
        index = self.prompt()[0]
        self.records[index]["content"].append(block)
        return index

    def unanswered_call(self):
        index, call = self.find(name="replace", status="success")
        del call["result"], self.records[index + 1]
        return index

    def doubled_call(self):
        first = self.find(name="read_file", status="success")[1]["id"]
        index, call = self.find(name="read_file", status="error")
        old = call["id"]
        for each in objects(self.records):
            each |= {"id": first} if each.get("id") == old else {}
        return index

    def orphan_result(self):
        index = self.find(name="replace", status="success")[0] + 1
        response = {"id": "lost", "name": "replace", "response": {"output": STRAY_OUTPUT}}
        self.records[index]["content"].append({"functionResponse": response})
        return index

    lost_header = None  # Its file names only the start of its id, so the copy has a new one.

    def foreign_thinking(self):
        index, reply = self.find(content="Rounded. There are no tests.")
        reply["content"] = [{"text": reply["content"], "thoughtSignature": FERNET_TOKEN}]
        return index

    def dropped_prompt(self):
        index, holder, key = self.prompt()
        holder[key] = f"/etc/hosts aside: {holder[key]}"
        return index


class OpenCode(Recorded):
    torn_line = torn_end = lost_header = None

    def decode(self, text):
        self.export = json.loads(text)
        return self.export["messages"]

    def encode(self):
        messages = ",\n".join(map(_dump, self.records))
        return f'{{"info":{_dump(self.export["info"])},"messages":[\n{messages}\n]}}'.encode(), 2

    def said(self, record):
        return record["parts"]

    def text_block(self, text):
        return {"type": "text", "text": text}

    def image_block(self, data):
        return {"type": "file", "mime": "image/png", "url": f"data:image/png;base64,{data}"}

    def add_to_prompt(self, block):
        index, part, _ = self.prompt()
        owner = {key: part[key] for key in ("sessionID", "messageID")}
        self.records[index]["parts"].append(block | owner | {"id": f"{part['id']}z"})
        return index

    def unanswered_call(self):
        index, part = self.find(3, type="tool")
        part["state"] = {"status": "running", "input": part["state"]["input"], "time": {"start": 1}}
        return index

    def doubled_call(self):
        index, part = self.find(4, type="tool")
        part["callID"] = self.find(type="tool")[1]["callID"]
        return index

    def unsigned_thinking(self):
        index, part = self.find(type="reasoning")
        del part["metadata"]
        return index

    def foreign_thinking(self):
        index, part = self.find(type="reasoning")
        part["metadata"]["anthropic"]["signature"] = FERNET_TOKEN
        return index


PLANTERS = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "gemini-cli": GeminiCli,
    "opencode": OpenCode,
    "pi": Pi,
}
RULES = {
    "unanswered_call": "unanswered-call",
    "unanswered_parallel_call": "unanswered-call",
    "unanswered_last_call": "unanswered-call",
    "orphan_result": "orphan-result",
    "orphan_among_results": "orphan-result",
    "doubled_call": "repeated-call-id",
    "broken_chain": "broken-chain",
    "stray_result": "broken-chain",
    "unsigned_thinking": "unsigned-thinking",
    "foreign_thinking": "foreign-signature",
    "empty_block": "empty-text",
    "empty_failure": "bad-failure",
    "half_surrogate": "half-surrogate",
    "bad_image": "bad-media",
    "torn_line": "damaged-line",
    "torn_end": "damaged-line",
    "lost_header": "missing-header",
    "doubled_line": "repeated-record",
    "bare_content": "malformed",
    "missing_usage": "malformed",
    "dropped_prompt": "dropped-prompt",
}
CASES = [
    (tool, fault)
    for tool, planter in PLANTERS.items()
    for fault in RULES
    if getattr(planter, fault, None)
]


def plant(tool, fault, project=SHOP):
    planter = PLANTERS[tool](tool, project)
    index = getattr(planter, fault)()
    data, first_line = planter.encode()
    return Planted(planter.recording.id, data, planter.records, index, first_line + index)
