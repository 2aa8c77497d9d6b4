"""A client's batch, whose members run side by side and are answered together."""

from __future__ import annotations

from dragoman.ir.rpc import IrBatch, IrMessage
from dragoman.mcp.bridge.ports import Answer, Channel


class BatchChannel:
    """The channel of every member. It answers when the last of the `size` has ended."""

    def __init__(self, channel: Channel, size: int) -> None:
        self._channel, self._open = channel, size
        self._answers: list[IrMessage] = []

    def send(self, message: IrMessage) -> None:
        self._channel.send(message)

    def answer(self, answer: Answer | IrBatch | None) -> None:
        if isinstance(answer, Answer):
            self._answers.append(answer)
        self._open -= 1
        if not self._open:
            self._channel.answer(IrBatch(tuple(self._answers)) if self._answers else None)
