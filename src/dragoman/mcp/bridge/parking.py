"""A call that stays open at the server while a stateless client fetches answers for it."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Final

from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.payload import IrParams
from dragoman.ir.rpc import IrErrorCode, IrRequest, IrResult, lower_envelope
from dragoman.mcp import frames
from dragoman.mcp.bridge.messages import failure, json_of, member
from dragoman.mcp.bridge.peers import ClientProfile
from dragoman.mcp.bridge.ports import Answer, Channel, Timer

if TYPE_CHECKING:
    from dragoman.mcp.bridge.call import Call
    from dragoman.mcp.bridge.questions import Question

STALE_STATE: Final = failure(
    "this requestState is unknown, used, expired or meant for another request; the request was "
    "not run again",
    IrErrorCode.INVALID_PARAMS,
)


_MINTED: Final = "dragoman-"


def is_retry(params: JsonDict) -> bool:
    """Whether a request carries what only a parked call can have given its client."""
    responses = params.get("inputResponses")
    keys = responses if type(responses) is dict else ()
    return params.get("requestState") is not None or any(key.startswith(_MINTED) for key in keys)


def _essence(params: Json) -> JsonDict:
    """What a retry must repeat."""
    return frames.without(params or {}, "_meta", "inputResponses", "requestState")


class Parking:
    """The questions that ride on one call. While parked, it is in its caller's `parked`."""

    def __init__(self, call: Call) -> None:
        self._call, self._lot, self._host = call, call.caller.parked, call.upstream.host
        self._waiting: dict[str, Question] = {}
        self._shown: set[str] = set()
        self._count = 0
        self._handle = ""
        self._timer: Timer | None = None
        self._outcome: Answer | None = None

    def add(self, question: Question) -> None:
        self._count += 1
        named = question.key is not None and question.key not in self._waiting
        key = str(question.key) if named else f"{_MINTED}{self._count}"
        self._waiting[key] = question
        question.retract = lambda _: self._remove(key)
        if self._call.channel is None or self._timer is not None:
            return
        if pause := self._host.options.gathering_time:
            self._timer = self._host.later(pause, self._gathered)
        else:
            self._park()

    def hold(self, outcome: Answer) -> None:
        """The call has ended. Keep its answer for the retry, and pass on what was not asked."""
        self._outcome = outcome
        for key in self._waiting.keys() - self._shown:
            self._waiting.pop(key).put(None)

    def resume(self, request: IrRequest, client: ClientProfile, channel: Channel) -> bool:
        """Take the retry, unless it is not one of this call."""
        call, params = self._call, json_of(request.params)
        if request.method != call.method or not json.equal(_essence(params), _essence(call.params)):
            return False
        self._leave()
        # The call stays detached meanwhile, so that all it asks next goes out in one round.
        for key in list(self._waiting):
            response = member(params.get("inputResponses"), key)
            if type(response) is dict and key in self._waiting:
                self._waiting.pop(key).answer(IrResult(0, IrParams(response)))
        call.attach(request, client, channel)
        for key, question in list(self._waiting.items()):
            if lacking := client.lacks(question.request.method, json_of(question.request.params)):
                self._remove(key)
                question.refuse(failure(f"the retry does not declare {json.encode_text(lacking)}"))
        if call.channel is None:
            return True
        if self._outcome is not None:
            self.release("the request has ended")
            call.finish(self._outcome)
        elif self._waiting:
            self._park()
        return True

    def release(self, reason: str) -> None:
        """No retry will come."""
        self._leave()
        while self._waiting:
            self._waiting.popitem()[1].abandon(reason)

    def expire(self) -> None:
        self._call.cancel({"reason": "the client did not come back with its answers"})

    def _remove(self, key: str) -> None:
        self._waiting.pop(key, None)

    def _gathered(self) -> None:
        self._timer = None
        if self._waiting:
            self._park()

    def _park(self) -> None:
        options = self._host.options
        if len(self._lot) >= options.max_parked_calls:
            next(iter(self._lot.values())).expire()
        self._handle = os.urandom(24).hex()
        self._lot[self._handle] = self
        self._timer = self._host.later(options.parked_timeout, self.expire)
        self._shown = set(self._waiting)
        requests = {
            key: frames.without(lower_envelope(question.shown), "jsonrpc", "id")
            for key, question in self._waiting.items()
        }
        asking = {"inputRequests": requests, "requestState": self._handle}
        self._call.detach({"resultType": "input_required", **asking})

    def _leave(self) -> None:
        self._lot.pop(self._handle, None)
        timer, self._timer = self._timer, None
        if timer is not None:
            timer.cancel()
