"""Many requests or responses in one file: a batch, its results, or examples for fine-tuning."""

from __future__ import annotations

from dragoman.ir.conversation import Conversation
from dragoman.ir.extensions import Raw, Value
from dragoman.ir.response import Response


class DatasetLine(Value, frozen=True):
    """One line, with its `number` from 1. `id` is the name that a batch gives it.

    `body_path` is the pointer to `body` within the line. The line's other members are in
    `extensions`. A line that could not be read has a `Raw` body.
    """

    number: int
    body: Conversation | Response | Raw
    id: str | None = None
    body_path: str = ""


class Dataset(Value, frozen=True, tag="dataset"):
    """The lines of a JSON Lines file in the form of the API `origin`."""

    origin: str
    lines: tuple[DatasetLine, ...] = ()
