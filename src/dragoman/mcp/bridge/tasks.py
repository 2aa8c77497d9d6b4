"""Running a server's task to its end, for a client that sees a plain call."""

from __future__ import annotations

from typing import Final

from dragoman.ir.json import Json, JsonDict
from dragoman.ir.rpc import IrError, lift_envelope
from dragoman.mcp import rules as r
from dragoman.mcp.bridge.call import Call
from dragoman.mcp.bridge.forwarder import Forwarder
from dragoman.mcp.bridge.input_required import ask_all
from dragoman.mcp.bridge.messages import failure, json_of, member
from dragoman.mcp.bridge.runtime import Answer

_DEFAULT_POLL_MS: Final = 500
_FASTEST_POLL_MS: Final = 10
_SLOWEST_POLL_MS: Final = 60_000
_RUNNING: Final = ("working", "input_required")


def await_task(forwarder: Forwarder, task: Json) -> None:
    """Await a task in a session: `tasks/result` is answered only once the task has ended."""
    _take_over(forwarder.call, task)
    forwarder.send("tasks/result", {"taskId": forwarder.call.task_id}, forwarder.receive_answer)


def _take_over(call: Call, task: Json) -> None:
    call.runtime.report(r.DRIVE_TASK, call.method)
    call.task_id = member(task, "taskId")


class TaskPoller:
    """Polls a stateless server's task, and has the client answer the questions that it lists."""

    def __init__(self, forwarder: Forwarder) -> None:
        self._forwarder, self._call = forwarder, forwarder.call
        self._asked_keys: set[str] = set()

    def begin(self, task: JsonDict) -> None:
        _take_over(self._call, task)
        # The result that creates a task may show a status and still lack what goes with it.
        if task.get("status") == "working":
            self._poll_later(task)
        else:
            self._poll()

    def _poll(self) -> None:
        self._forwarder.send("tasks/get", {"taskId": self._call.task_id}, self._on_polled)

    def _poll_later(self, task: JsonDict) -> None:
        wanted = task.get("pollIntervalMs")
        interval = wanted if isinstance(wanted, int | float) else _DEFAULT_POLL_MS
        milliseconds = min(max(interval, _FASTEST_POLL_MS), _SLOWEST_POLL_MS)
        self._forwarder.wait(milliseconds / 1000, self._poll)

    def _on_polled(self, answer: Answer) -> None:
        if isinstance(answer, IrError):
            self._call.reject(answer)
        else:
            self._call.guarded(self._follow, json_of(answer.result))

    def _follow(self, task: JsonDict) -> None:
        if task.get("status") not in _RUNNING:
            self._finish(task)
            return
        listed = task.get("inputRequests") or {}
        if unasked := {key: each for key, each in listed.items() if key not in self._asked_keys}:
            self._asked_keys.update(unasked)
            ask_all(self._call, unasked, self._update)
        else:
            self._poll_later(task)

    def _finish(self, task: JsonDict) -> None:
        self._call.task_id = None
        if outcome := {key: task[key] for key in ("result", "error") if task.get(key) is not None}:
            answer = lift_envelope({"jsonrpc": "2.0", "id": 0, **outcome})
            assert isinstance(answer, Answer)
            self._forwarder.receive_answer(answer)
        else:
            detail = task.get("statusMessage", "no result")
            self._call.finish(failure(f"the task is {task.get('status')}: {detail}"))

    def _update(self, responses: JsonDict) -> None:
        params = {"taskId": self._call.task_id, "inputResponses": responses}
        self._forwarder.send("tasks/update", params, self._on_updated)

    def _on_updated(self, answer: Answer) -> None:
        if isinstance(answer, IrError):
            self._call.reject(answer)
        else:
            self._call.guarded(lambda _: self._poll(), None)
