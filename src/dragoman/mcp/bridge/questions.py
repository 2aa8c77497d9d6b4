"""A server's question on its way to a client, and the answer on its way back."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from msgspec.structs import replace

from dragoman.ir.json import Json, JsonDict, encode_text
from dragoman.ir.payload import IrParams
from dragoman.ir.questions import RICH_FORMS, ElicitRequest, ElicitResult
from dragoman.ir.rpc import IrError, IrErrorCode, IrRequest, IrResult
from dragoman.mcp import forms, frames
from dragoman.mcp import rules as r
from dragoman.mcp.bridge.messages import (
    bag,
    crossed,
    crossed_params,
    failure,
    failure_from,
    json_of,
    not_found,
)
from dragoman.mcp.bridge.peers import QUESTION_CAPABILITIES, ClientProfile
from dragoman.mcp.bridge.ports import Answer
from dragoman.mcp.fitting import fit
from dragoman.mcp.methods import lift_params, lift_result, spell
from dragoman.mcp.revisions import Revision

if TYPE_CHECKING:
    from dragoman.mcp.bridge.call import Call
    from dragoman.mcp.bridge.caller import Caller

_HIDDEN: Final = frozenset({frames.RELATED_TASK})


class Question:
    """It is listed in `register`, under the request's id, for as long as it is open."""

    key: str | None = None
    """What to call it in a round of input, if its asker cares."""

    def __init__(
        self,
        caller: Caller,
        asker: Revision,
        request: IrRequest,
        on_answer: Callable[[Answer], None],
        register: dict[object, Question],
    ) -> None:
        self.request = request
        """As the server asked it."""
        self.shown = request
        """As the client sees it."""
        self.retract: Callable[[Json], None] | None = None
        """Set by whatever holds the question: takes it back, for a reason."""
        self._caller, self._asker, self._on_answer = caller, asker, on_answer
        self._host = caller.upstream.host
        self._answerer = asker
        self._register = register
        register[request.id] = self

    def put(self, call: Call | None) -> None:
        """Ask the client. `call` is the one that caused the question, if that is known."""
        call = call if call is not None or self._caller.session else self._carrier()
        client = call.client if call is not None else self._caller.session
        if client is None:
            self.refuse(failure(f"no open request of the client can carry {self.request.method}"))
            return
        self._answerer = client.revision
        if client.revision is not self._asker and (refusal := self._translate(client)):
            self.refuse(refusal)
        elif call is not None and client.revision.stateless:
            call.park(self)
        else:
            self._caller.ask(self, call)

    def answer(self, answer: Answer) -> None:
        if self._close():
            if isinstance(answer, IrResult) and self._answerer is not self._asker:
                try:
                    answer = replace(answer, result=IrParams(self._crossed(json_of(answer.result))))
                except Exception as error:
                    answer = failure_from(error)
            self._on_answer(answer)

    def refuse(self, error: IrError) -> None:
        self._host.report(r.REFUSE_QUESTION, f"{self.request.method}: {error.message}")
        self.answer(error)

    def abandon(self, reason: str) -> None:
        """No answer will come. To a form, that is the same as a user who closed it."""
        if self.request.method == "elicitation/create":
            self.answer(IrResult(self.request.id, IrParams({"action": "cancel"})))
        else:
            self.answer(failure(reason))

    def withdraw(self, reason: Json = None) -> None:
        """The server no longer wants an answer."""
        if self._close() and self.retract is not None:
            self.retract(reason)

    def _close(self) -> bool:
        is_open = self._register.get(self.request.id) is self
        if is_open:
            del self._register[self.request.id]
        return is_open

    def _carrier(self) -> Call | None:
        """The newest open call that can bring the question, one that is not parked if possible."""
        method, params = self.request.method, json_of(self.request.params)
        able = [
            call
            for call in reversed(self._caller.calls)
            if call.may_ask and call.client.lacks(method, params) is None
        ]
        if len(able) > 1:
            self._host.report(r.GUESS_OWNER, f"{method}, among {len(able)} calls")
        return min(able, key=lambda call: call.channel is None, default=None)

    def _translate(self, client: ClientProfile) -> IrError | None:
        method, params = self.request.method, json_of(self.request.params)
        if client.revision.stateless and method not in QUESTION_CAPABILITIES:
            return not_found(method)
        if not client.revision.stateless and not client.revision.has_method(method):
            text = f"the client speaks {client.revision.name}, which has no {method}"
            return failure(text, IrErrorCode.METHOD_NOT_FOUND)
        if lacking := client.lacks(method, params):
            text = f"{method} needs the client capability {encode_text(lacking)}"
            return failure(text, IrErrorCode.METHOD_NOT_FOUND)
        try:
            params = params and frames.without_meta(params, _HIDDEN)
            params = crossed_params(method, params, self._host.lowerings[client.revision.name])
        except Exception as error:
            return failure_from(error)
        self.shown = replace(self.request, params=bag(params))
        return None

    def _crossed(self, result: JsonDict) -> Json:
        method, lowering = self.request.method, self._host.lowerings[self._asker.name]
        typed = lift_result(method, result)
        if not isinstance(typed, ElicitResult):
            return crossed(result, typed, lowering, "/result")
        # The content answers the asker's own form, even one that goes beyond its revision.
        content, form = typed.content, lift_params(method, json_of(self.request.params))
        has_boxes = typed.action == "accept" and not self._answerer.has(RICH_FORMS)
        if has_boxes and isinstance(form, ElicitRequest):
            folded = forms.folded(form, content or {}, lowering.target.name)
            content = folded if folded or content else content
        return spell(
            replace(fit(replace(typed, content=None), lowering, "/result"), content=content)
        )
