"""Running a server's task to its end, for a client that sees a plain call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from dragoman.ir.json import Json, JsonDict
from dragoman.ir.rpc import IrError, lift_envelope
from dragoman.mcp import rules as r
from dragoman.mcp.bridge.messages import failure, json_of, member
from dragoman.mcp.bridge.ports import Answer
from dragoman.mcp.bridge.rounds import gather

if TYPE_CHECKING:
    from dragoman.mcp.bridge.call import Call

_USUAL_POLL, _FASTEST_POLL, _SLOWEST_POLL = 500, 10, 60_000
_RUNNING: Final = ("working", "input_required")


def await_task(call: Call, task: Json) -> None:
    """With sessions, `tasks/result` blocks until the end, and questions come as requests."""
    _adopt(call, task)
    call.send("tasks/result", {"taskId": call.task_id}, call.on_answer)


def _adopt(call: Call, task: Json) -> None:
    call.upstream.host.report(r.DRIVE_TASK, call.method)
    call.task_id = member(task, "taskId")


class TaskPoller:
    """A stateless server's task, which is polled and lists its questions."""

    def __init__(self, call: Call, task: JsonDict) -> None:
        self._call = call
        self._asked: set[str] = set()
        _adopt(call, task)
        # The result that creates a task may show a status and still lack what goes with it.
        if task.get("status") == "working":
            self._poll_later(task)
        else:
            self._poll()

    def _poll(self) -> None:
        self._call.send("tasks/get", {"taskId": self._call.task_id}, self._polled)

    def _poll_later(self, task: JsonDict) -> None:
        wanted = task.get("pollIntervalMs")
        interval = wanted if isinstance(wanted, int | float) else _USUAL_POLL
        self._call.wait(min(max(interval, _FASTEST_POLL), _SLOWEST_POLL) / 1000, self._poll)

    def _polled(self, answer: Answer) -> None:
        if isinstance(answer, IrError):
            self._call.reject(answer)
        else:
            self._call.guarded(self._follow, json_of(answer.result))

    def _follow(self, task: JsonDict) -> None:
        call, status = self._call, task.get("status")
        if status in _RUNNING:
            asked = task.get("inputRequests") or {}
            if fresh := {key: entry for key, entry in asked.items() if key not in self._asked}:
                self._asked.update(fresh)
                gather(call, fresh, self._update)
            else:
                self._poll_later(task)
            return
        call.task_id = None
        if outcome := {key: task[key] for key in ("result", "error") if task.get(key) is not None}:
            answer = lift_envelope({"jsonrpc": "2.0", "id": 0, **outcome})
            assert isinstance(answer, Answer)
            call.on_answer(answer)
        else:
            call.finish(failure(f"the task is {status}: {task.get('statusMessage', 'no result')}"))

    def _update(self, responses: JsonDict) -> None:
        params = {"taskId": self._call.task_id, "inputResponses": responses}
        self._call.send("tasks/update", params, self._updated)

    def _updated(self, answer: Answer) -> None:
        if isinstance(answer, IrError):
            self._call.reject(answer)
        else:
            self._call.guarded(lambda _: self._poll(), None)
