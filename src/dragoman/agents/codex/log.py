"""Which items Codex would replay, found in one cheap pass, with what its events say of them."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any, Final

from msgspec import UNSET, Struct, field

from dragoman.agents import rules as r
from dragoman.agents.codex.accounts import Accounts
from dragoman.agents.codex.entries import ITEM, MAIL, SUMMARY, Entries, Entry
from dragoman.agents.codex.voices import is_prompt
from dragoman.agents.lines import first_object, scanned
from dragoman.agents.replay import Other, report_withheld
from dragoman.agents.state import Mode
from dragoman.ir import json
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source


class _Outcome(Struct, gc=False):
    type: Any = None
    id: Any = None
    call_id: Any = None
    status: Any = None
    exit_code: Any = None
    success: Any = None
    source: Any = None


class _Verdict(Struct, gc=False):
    is_error: Any = field(default=None, name="isError")


class _McpResult(Struct, gc=False, rename="pascal"):
    ok: _Verdict | list[Any] | Other = None
    err: Any = None


class _Payload(_Outcome, gc=False):
    role: Any = None
    item: _Outcome | list[Any] | Other = None
    result: _McpResult | list[Any] | Other = None
    num_turns: Any = None
    thread_name: Any = None


class _Line(Struct, gc=False):
    type: Any = None
    payload: _Payload | list[Any] | Other = None


_LINE: Final = json.TypedDecoder[object](_Line | list[Any] | Other)

_PLAIN_ITEM: Final = re.compile(
    rb'\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"response_item","payload":\{"type":"'
    rb'(?:function_call|function_call_output|reasoning|custom_tool_call)"(?s:.*)\}\n'
).fullmatch
"""Items that always cross and say nothing of others, so only the second pass need decode them."""

_NOT_CONVERSATION: Final = (
    "additional_tools",
    "ghost_snapshot",
    "compaction_trigger",
    "configuration_update",
)
_ENCRYPTED_SUMMARIES: Final = ("compaction", "compaction_summary", "context_compaction")
_RUN_ENDS: Final = ("exec_command_end", "patch_apply_end", "mcp_tool_call_end")
_RUN_ITEMS: Final = ("CommandExecution", "FileChange", "McpToolCall", "DynamicToolCall")


class Log:
    """`inherited` is the number of opening lines from another file. They count up to 0."""

    def __init__(
        self, source: Source, inherited: int, lowering: Lowering, compactions: int | None
    ) -> None:
        self.source, self._inherited, self._lowering = source, inherited, lowering
        self._applied = compactions
        self.entries = Entries(self._is_prompt)
        self._payload_at = lru_cache(1)(
            lambda offset, size: _payload_of(source.read_at(offset, size))
        )
        self._withheld: dict[object, int] = defaultdict(int)
        self._last_run_failed = False
        self.failed_calls: set[str] = set()
        self._turn_context = b""
        self.compactions = 0
        self.meta: json.JsonDict = {}
        self.title: object = None
        self.accounts = Accounts()
        """Kept only for a whole history, which is for people to read: no target takes them."""
        self._scan()
        gone = {"compacted": self.entries.compacted, "rolled back": self.entries.rolled_back}
        report_withheld({**self._withheld, **gone}, len(self.entries), lowering)

    def _scan(self) -> None:
        withheld, add, keeps_accounts = self._withheld, self.entries.add, self._applied == 0
        is_plain = None if keeps_accounts else _PLAIN_ITEM
        lines = scanned(self.source, _LINE, self._lowering, is_plain, self._inherited)
        for number, offset, line, record in lines:
            if record is UNSET:
                add([number, offset, len(line), ITEM])
                continue
            kind = record.type if type(record) is _Line and type(record.type) is str else None
            payload = record.payload if type(record) is _Line else None
            if keeps_accounts and type(payload) is _Payload:
                self._account(kind, payload, number, line)
            if type(payload) is not _Payload:
                withheld[kind] += 1
            elif kind == "event_msg":
                withheld[kind] += 1
                self._event(payload)
            elif kind == "response_item":
                if self._crosses(payload, number):
                    add([number, offset, len(line), ITEM])
            elif kind == "inter_agent_communication":
                add([number, offset, len(line), MAIL])
            elif kind == "compacted":
                self._compact(number, offset, line)
            else:
                withheld[kind] += 1
                if kind == "session_meta":
                    self._meet(_payload_of(line))
                elif kind == "turn_context":
                    self._turn_context = line

    def mode(self) -> Mode | None:
        """The mode in which the last turn ran, if that forbade changes."""
        match _payload_of(self._turn_context):
            case {"collaboration_mode": {"mode": "plan"}}:
                return Mode.PLAN
            case {"sandbox_policy": {"type": "read-only"} | {"mode": "read-only"} | "read-only"}:
                return Mode.READ_ONLY
        return None

    def _account(self, kind: str | None, payload: _Payload, number: int, line: bytes) -> None:
        if kind == "turn_context":
            self.accounts.turn_context(_payload_of(line))
        elif kind == "response_item":
            if payload.role == "assistant" or str(payload.type).endswith(("_call", "reasoning")):
                self.accounts.last_reply = number
        elif payload.type == "token_count":
            self.accounts.token_count(_payload_of(line))

    def _meet(self, meta: json.JsonDict) -> None:
        # A fork that points at a base comes after it; one that copied its base comes before it.
        if not self.meta or "history_base" in meta:
            self.meta = meta

    def _crosses(self, item: _Payload, number: int) -> bool:
        if item.type == "custom_tool_call_output":
            # In code mode, a command's event has its own id, and precedes the script's output.
            if self._last_run_failed and type(item.call_id) is str:
                self.failed_calls.add(item.call_id)
            self._last_run_failed = False
        elif item.role in ("developer", "system") or item.type in _NOT_CONVERSATION:
            self._withheld["instructions and tool definitions"] += 1
            return False
        elif item.type in _ENCRYPTED_SUMMARIES:
            self._lowering.step(r.UNDO_COMPACTION, pointer(number))
            return False
        return True

    def _event(self, event: _Payload) -> None:
        kind = event.type
        if kind in _RUN_ENDS:
            result = event.result
            refused = type(result) is _McpResult and (
                result.err is not None
                or (type(result.ok) is _Verdict and result.ok.is_error is True)
            )
            self._ran(event.call_id, refused or _failed(event))
        elif kind == "item_completed":
            item = event.item
            if type(item) is _Outcome and item.type in _RUN_ITEMS and item.source != "user_shell":
                self._ran(item.id, _failed(item))
        elif kind == "thread_rolled_back" and type(event.num_turns) is int:
            self.entries.roll_back(event.num_turns)
        elif kind == "thread_name_updated":
            self.title = event.thread_name

    def _ran(self, run_id: object, failed: bool) -> None:
        if type(run_id) is str:
            if run_id.startswith("exec-"):
                self._last_run_failed = failed
            elif failed:
                self.failed_calls.add(run_id)

    def _is_prompt(self, entry: Entry) -> bool:
        _, offset, size, part = entry
        if part in (SUMMARY, MAIL):
            return False
        payload = self._payload_at(offset, size)
        return is_prompt(payload if part == ITEM else payload["replacement_history"][part])

    def _compact(self, number: int, offset: int, line: bytes) -> None:
        self.compactions += 1
        history = _payload_of(line).get("replacement_history")
        parts = enumerate(history) if type(history) is list else ()
        items = {
            n: _Payload(each.get("type"), role=each.get("role"))
            for n, each in parts
            if type(each) is dict
        }
        if any(item.type in _ENCRYPTED_SUMMARIES for item in items.values()):
            self._lowering.step(r.UNDO_COMPACTION, pointer(number))
        elif self._applied is not None and self.compactions > self._applied:
            self.entries.add([number, offset, len(line), SUMMARY])
        elif type(history) is not list:
            self.entries.keep_prompts((number, offset, len(line), SUMMARY))
        else:
            crossing = [part for part, item in items.items() if self._crosses(item, number)]
            self.entries.replace_all((number, offset, len(line), part) for part in crossing)


def pointer(number: int) -> str:
    """The pointer to a line. An inherited one has none in this file."""
    return f"/{number - 1}" if number > 0 else ""


def _payload_of(line: bytes) -> json.JsonDict:
    payload: json.JsonDict = first_object([line]).get("payload", {})
    return payload


def _failed(run: _Outcome) -> bool:
    exited_badly = type(run.exit_code) is int and run.exit_code != 0
    return exited_badly or run.success is False or run.status in ("failed", "declined")
