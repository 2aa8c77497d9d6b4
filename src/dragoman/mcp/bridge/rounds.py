"""Gathering the input that a server asked for in its answer, and sending the request again."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Final

from dragoman.ir.json import Json, JsonDict
from dragoman.ir.rpc import IrError, IrRequest
from dragoman.mcp.bridge.messages import bag, failure, json_of, member
from dragoman.mcp.bridge.ports import Answer
from dragoman.mcp.bridge.questions import Question
from dragoman.mcp.errors import MISSING_CAPABILITY

if TYPE_CHECKING:
    from dragoman.mcp.bridge.call import Call

_FIRST_PAUSE, _LONGEST_PAUSE = 0.025, 0.5
_ELICIT: Final = "elicitation/create"


def gather(call: Call, entries: Json, then: Callable[[JsonDict], None]) -> None:
    """Ask the client each of `entries`. An error fails the call: a round has no slot for one."""
    if type(entries) is not dict or not all(
        type(member(e, "method")) is str for e in entries.values()
    ):
        call.finish(failure("the server's inputRequests are malformed"))
        return
    responses: JsonDict = {}

    def answered(key: str, answer: Answer) -> None:
        if isinstance(answer, IrError):
            call.reject(answer)
        elif call.is_open:
            responses[key] = json_of(answer.result)
            if len(responses) == len(entries):
                call.guarded(then, responses)

    for key, entry in entries.items():
        if call.is_open:
            request = IrRequest(key, entry["method"], bag(entry.get("params")))
            on_answer = partial(answered, key)
            Question(call.caller, call.server.revision, request, on_answer, call.questions).put(
                call
            )


def next_round(call: Call, result: JsonDict) -> None:
    """Follow an `input_required` result."""
    if not _may_go_on(call):
        return
    state = {"requestState": result["requestState"]} if "requestState" in result else {}
    if entries := result.get("inputRequests"):
        gather(call, entries, lambda responses: call.resend({"inputResponses": responses, **state}))
    elif state:
        pause = min(_FIRST_PAUSE * 2**call.rounds, _LONGEST_PAUSE)
        call.wait(pause, lambda: call.resend(state))
    else:
        call.finish(failure("the server wants input, but names none and gave no state"))


def visit_pages(call: Call, error: IrError) -> None:
    """Follow the error by which a server says that it ran nothing, and wants pages visited."""
    pages = member(error.data, "elicitations")
    if lacking := call.client.lacks(_ELICIT, {"mode": "url"}):
        call.finish(failure(error.message, MISSING_CAPABILITY, {"requiredCapabilities": lacking}))
        return

    def visited(responses: JsonDict) -> None:
        if all(member(response, "action") == "accept" for response in responses.values()):
            call.resend({})
        else:
            call.finish(failure(f"{error.message} (the user did not agree to visit the page)"))

    if type(pages) is not list or not pages:
        call.reject(error)
    elif _may_go_on(call):
        entries = {str(at): {"method": _ELICIT, "params": page} for at, page in enumerate(pages)}
        gather(call, entries, visited)


def _may_go_on(call: Call) -> bool:
    call.rounds += 1
    limit = call.upstream.host.options.max_rounds
    if call.rounds > limit:
        call.finish(failure(f"the server still wants input after {limit} rounds"))
    return call.is_open
