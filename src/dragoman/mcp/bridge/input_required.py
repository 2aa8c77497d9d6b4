"""A server that answers a call by asking for input: ask the client, then send the call again."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from dragoman.ir.json import Json, JsonDict
from dragoman.ir.rpc import IrError, IrRequest
from dragoman.mcp.bridge.call import Call
from dragoman.mcp.bridge.forwarder import Forwarder
from dragoman.mcp.bridge.messages import ELICIT, body_of, failure, json_of, member
from dragoman.mcp.bridge.question import Question
from dragoman.mcp.bridge.runtime import Answer
from dragoman.mcp.errors import MISSING_CAPABILITY

_FIRST_PAUSE_SECONDS: Final = 0.025
_LONGEST_PAUSE_SECONDS: Final = 0.5


def ask_all(call: Call, input_requests: Json, then: Callable[[JsonDict], None]) -> None:
    """Ask the client each of `input_requests`, and give `then` the `inputResponses`.

    An error from the client fails the call, since `inputResponses` has no place for one.
    """
    entries = input_requests.values() if type(input_requests) is dict else [None]
    if not all(type(member(entry, "method")) is str for entry in entries):
        call.finish(failure("the server's inputRequests are malformed"))
        return
    responses: JsonDict = {}

    def on_answer(key: str, answer: Answer) -> None:
        if isinstance(answer, IrError):
            call.reject(answer)
        elif call.is_running:
            responses[key] = json_of(answer.result)
            if len(responses) == len(input_requests):
                call.guarded(then, responses)

    for key, entry in input_requests.items():
        if call.is_running:
            request = IrRequest(key, entry["method"], body_of(entry.get("params")))
            question = Question(
                call.runtime, call.server.revision, request, partial(on_answer, key), call.questions
            )
            call.connection.ask(question, call)


def follow_input_required(forwarder: Forwarder, result: JsonDict) -> None:
    """Follow a stateless server's `input_required` result."""
    call = forwarder.call
    if not _count_round(call):
        return
    state = {"requestState": result["requestState"]} if "requestState" in result else {}

    def retry(responses: JsonDict) -> None:
        forwarder.send_again({"inputResponses": responses, **state})

    if input_requests := result.get("inputRequests"):
        ask_all(call, input_requests, retry)
    elif state:
        pause = min(_FIRST_PAUSE_SECONDS * 2**call.rounds, _LONGEST_PAUSE_SECONDS)
        forwarder.wait(pause, lambda: forwarder.send_again(state))
    else:
        call.finish(failure("the server wants input, but names none and gave no state"))


def follow_url_elicitations(forwarder: Forwarder, error: IrError) -> None:
    """Follow the error by which a server says that it runs nothing until pages are visited."""
    call, pages = forwarder.call, member(error.data, "elicitations")

    def retry(responses: JsonDict) -> None:
        if all(member(response, "action") == "accept" for response in responses.values()):
            forwarder.send_again({})
        else:
            call.finish(failure(f"{error.message} (the user did not agree to visit the page)"))

    if missing := call.client.lacks(ELICIT, {"mode": "url"}):
        call.finish(failure(error.message, MISSING_CAPABILITY, {"requiredCapabilities": missing}))
    elif type(pages) is not list or not pages:
        call.reject(error)
    elif _count_round(call):
        requests = {str(at): {"method": ELICIT, "params": page} for at, page in enumerate(pages)}
        ask_all(call, requests, retry)


def _count_round(call: Call) -> bool:
    """Returns whether the call may go on. One that is over the limit fails."""
    call.rounds += 1
    limit = call.runtime.options.max_rounds
    if call.rounds > limit:
        call.finish(failure(f"the server still wants input after {limit} rounds"))
    return call.is_running
