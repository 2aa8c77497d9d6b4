"""A bridge's standard error, which must never hold it up, and its report file."""

from __future__ import annotations

import os
import select
from contextlib import suppress
from queue import Full, Queue
from threading import Thread
from typing import IO, Final

from dragoman.cli.terminal import printable
from dragoman.ir import json
from dragoman.lowering.report import TranslationStep
from dragoman.mcp.observer import LossLog

_QUEUED_WRITES: Final = 256
_NOTE_CHARACTERS: Final = 2000
_LAST_WAIT: Final = 0.5


class OperatorLog(LossLog):
    """Writes from a thread. While no one reads standard error, what does not fit is dropped."""

    def __init__(self, report: IO[bytes] | None = None) -> None:
        super().__init__(self._record)
        self._report = report
        self._queue: Queue[bytes | None] = Queue(_QUEUED_WRITES)
        self._thread = Thread(target=self._pump, daemon=True)
        self._thread.start()

    def note(self, text: str) -> None:
        line = printable(text[:_NOTE_CHARACTERS]).replace("\n", "\\n")
        self.relay(f"dragoman: {line}\n".encode())

    def relay(self, data: bytes) -> None:
        """Pass on what the server wrote to its own standard error."""
        with suppress(Full):
            self._queue.put_nowait(data)

    def close(self) -> None:
        with suppress(Full):
            self._queue.put(None, timeout=_LAST_WAIT)
            self._thread.join(_LAST_WAIT)

    def _record(self, step: TranslationStep) -> None:
        if self._report is not None:
            try:
                self._report.write(json.encode_lines([step.to_json()]))
            except OSError as error:
                self._report = None
                self.note(f"the report ends here: {error.strerror}")

    def _pump(self) -> None:
        while (data := self._queue.get()) is not None:
            while data:
                try:
                    data = data[os.write(2, data) :]
                except BlockingIOError:
                    select.select([], [2], [])
                except OSError:
                    break
