import pytest
from hypothesis import given
from msgspec import UNSET

from dragoman.ir.json import equal
from dragoman.ir.payload import Empty, IrParams, LogLevel, LogLevelError
from dragoman.ir.rpc import (
    EnvelopeError,
    IrError,
    IrErrorCode,
    IrMessage,
    IrNotification,
    IrRequest,
    IrResult,
    MethodName,
    MethodNameError,
    lift_envelope,
    lower_envelope,
)
from tests.support.mutation import mutations

V = {"jsonrpc": "2.0"}
MESSAGES = [
    (
        V | {"id": 0, "method": "a/b", "params": {"x": 1.0}},
        IrRequest(0, "a/b", IrParams({"x": 1.0})),
    ),
    (V | {"id": "1", "method": "a", "params": [1]}, IrRequest("1", "a", IrParams([1]))),
    (V | {"method": "a"}, IrNotification("a")),
    (V | {"method": "a", "params": None}, IrNotification("a", IrParams(None))),
    (V | {"id": 10**30, "result": {}}, IrResult(10**30, IrParams({}))),
    (V | {"id": None, "error": {"code": 1, "message": "m"}}, IrError(None, 1, "m")),
    (V | {"error": {"code": 1, "message": "", "data": None}}, IrError(UNSET, 1, "", None)),
]


@pytest.mark.parametrize(("wire", "message"), MESSAGES)
def test_both_directions(wire, message):
    assert isinstance(message, IrMessage)
    assert lift_envelope(wire) == message
    assert equal(lower_envelope(message), wire)


@pytest.mark.parametrize("wire", [wire for wire, _ in MESSAGES])
def test_whatever_lifts_comes_back(wire):
    @given(mutations(wire))
    def check(mutated):
        try:
            message = lift_envelope(mutated)
        except EnvelopeError:
            return
        assert equal(lower_envelope(message), mutated)

    check()


def test_an_error_and_its_envelope_keep_their_own_extensions():
    error = lift_envelope(V | {"id": 1, "x": 1, "error": {"code": 1, "message": "", "x": 2}})
    assert (error.extensions.get("x"), error.details.get("x")) == (1, 2)


@pytest.mark.parametrize(
    ("wire", "reason"),
    [
        ([], "not an array"),
        (V, "a method, a result or an error"),
        (V | {"method": 1}, "a method is a string"),
        (V | {"method": "a", "id": None}, "not null"),
        (V | {"result": {}, "id": True}, "not a boolean"),
        (V | {"result": {}}, "not absent"),
        (V | {"id": 1, "error": {"code": 1.5}}, "code is an integer"),
    ],
)
def test_what_is_no_message(wire, reason):
    with pytest.raises(EnvelopeError, match=reason):
        lift_envelope(wire)


def test_a_typed_body_needs_a_revision():
    with pytest.raises(EnvelopeError, match="for one revision"):
        lower_envelope(IrResult(1, Empty()))


def test_params():
    params = IrParams({"a": None})
    assert "a" in params
    assert (params.get("a", 1), params.get("b", 1), IrParams([]).get("a")) == (None, 1, None)


def test_method_names():
    assert MethodName("tools/call").segments == ["tools", "call"]
    for name in ("", "/a", "a/", "a/ b", " a"):
        with pytest.raises(MethodNameError):
            MethodName(name)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (-32700, "PARSE_ERROR"),
        (-32600, "INVALID_REQUEST"),
        (-32601, "METHOD_NOT_FOUND"),
        (-32602, "INVALID_PARAMS"),
        (-32603, "INTERNAL_ERROR"),
        (-32000, "IMPLEMENTATION"),
        (-32099, "IMPLEMENTATION"),
        (-32100, "OTHER"),
    ],
)
def test_error_codes(code, name):
    assert IrErrorCode(code) == code
    assert IrError(1, code).kind.name == name


def test_log_levels_rise():
    assert sorted(LogLevel, reverse=True)[::7] == ["emergency", "debug"]
    assert LogLevel.WARNING < LogLevel.ERROR <= LogLevel.parse("error") < "alert"
    assert LogLevel.ALERT >= LogLevel.CRITICAL > LogLevel.INFO
    with pytest.raises(LogLevelError, match="verbose"):
        LogLevel.parse("verbose")
