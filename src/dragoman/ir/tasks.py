"""MCP tasks: requests that are answered at once with an id, and then polled."""

from __future__ import annotations

from msgspec import UNSET

from dragoman.ir.extensions import Raw
from dragoman.ir.features import Feature
from dragoman.ir.json import Json
from dragoman.ir.payload import Payload

TASKS = Feature("tasks", "Requests that are answered with a task to poll")


class Task(Payload, frozen=True, tag="task"):
    """A task's state. `ttl` is in milliseconds, and null for no limit."""

    base_features = TASKS

    id: str
    status: str
    status_message: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    ttl: Json = UNSET
    poll_interval: int | None = None


class TaskReference(Payload, frozen=True, tag="task_reference"):
    """Names the task to look up, collect or cancel."""

    base_features = TASKS

    id: str


class TaskCreated(Payload, frozen=True, tag="task_created"):
    """The immediate answer to a request that runs as a task."""

    task: Task


class TaskList(Payload, frozen=True, tag="task_list"):
    """One page of a peer's tasks."""

    base_features = TASKS

    tasks: tuple[Task | Raw, ...]
    next_cursor: str | None = None
