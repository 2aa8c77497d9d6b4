"""The cases in request_cases/: a request, where it goes, and what must come of it.

Beside `request`, `from`, `to`, `model` and `provider`, a case may have:

- `has`: a JSON object from pointers into the result to the values there
- `lacks`: pointers that must lead nowhere
- `says`: a table from pointers to text that must be within the value there
- `rule`: a rule that must be in the report
- `refused`: the rule that the default policy refuses
"""

import tomllib
from pathlib import Path

import pytest

import dragoman
from dragoman.ir import json
from tests.providers.recorded import at

CASES = [
    pytest.param(case, id=f"{path.stem}: {name}")
    for path in sorted(Path(__file__).with_name("request_cases").glob("*.toml"))
    for name, case in tomllib.loads(path.read_text(encoding="utf-8")).items()
]
KEYS = {"request", "from", "to", "model", "provider", "has", "lacks", "says", "rule", "refused"}


@pytest.mark.parametrize("case", CASES)
def test_a_request_returns_to_its_own_api_unchanged(case):
    body = json.decode(case["request"])
    out = dragoman.lower(case["from"], dragoman.lift_request(case["from"], body))
    assert json.equal(out.wire, body)
    assert out.report.steps == []


@pytest.mark.parametrize("case", CASES)
def test_a_request_crosses(case):
    assert case.keys() <= KEYS
    body, target = json.decode(case["request"]), case["to"]
    request = dragoman.lift_request(case["from"], body)
    names = {"model": case.get("model"), "provider": case.get("provider")}
    if "refused" in case:
        with pytest.raises(dragoman.LowerError) as refusal:
            dragoman.lower(target, request, **names)
        assert refusal.value.rule == case["refused"]
        at(body, refusal.value.path)
        return
    out = dragoman.lower(target, request, **names)
    for pointer, expected in json.decode(case.get("has", "{}")).items():
        assert json.equal(at(out.wire, pointer), expected), at(out.wire, pointer)
    for pointer, text in case.get("says", {}).items():
        assert text in at(out.wire, pointer)
    for pointer in case.get("lacks", ()):
        with pytest.raises(LookupError):
            at(out.wire, pointer)
    assert "rule" not in case or case["rule"] in out.report.counts()
    for step in out.report.steps:
        at(body, step.path)
    assert dragoman.check(target, out.wire, **names) == []
