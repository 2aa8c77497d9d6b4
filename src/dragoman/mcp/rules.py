"""The changes that only MCP's payloads and the bridge make."""

from __future__ import annotations

from typing import Final

from dragoman.ir import features as f
from dragoman.ir import lifecycle, payload, primitives, questions, tasks, tool
from dragoman.lowering.rules import (
    DROP_ICONS,
    DROP_LAST_MODIFIED,
    DROP_META,
    DegradeRule,
    flagged,
    lossless,
)

# Tools.
WRAP_OUTPUT_SCHEMA = lossless(
    "wrap-output-schema", "An output schema is wrapped in an object", tool.ANY_OUTPUT_SCHEMA
)
WRAP_STRUCTURED_CONTENT = lossless(
    "wrap-structured-content",
    "Structured content is wrapped in an object",
    f.ANY_STRUCTURED_CONTENT,
)
SPELL_OUT_SCHEMA = lossless("spell-out-schema", "A schema is spelled as the revision demands")
TITLE_TO_ANNOTATIONS = lossless(
    "title-to-annotations", "A tool's title moves to its annotations", tool.TITLE
)

# Sampling and elicitation.
SPLIT_SAMPLING_MESSAGE = flagged(
    "split-sampling-message", "Each block gets a message of its own", questions.SAMPLING_ARRAYS
)
JOIN_SAMPLED_TEXT = flagged(
    "join-sampled-text", "A reply's text blocks are joined", questions.SAMPLING_ARRAYS
)
UNWRAP_SINGLE_BLOCK = lossless("unwrap-single-block", "An only block leaves its array")
OMIT_FORM_MARKER = lossless("omit-form-marker", "A form's mode or schema dialect is left out")
CHOICES_TO_ENUM = lossless("choices-to-enum", "Titled choices become an enum with names")
DEFAULT_TO_DESCRIPTION = flagged(
    "default-to-description", "A field's default moves to its description", questions.RICH_FORMS
)
MULTI_SELECT_TO_BOOLEANS = flagged(
    "multi-select-to-booleans", "A multiple choice becomes a box an option", questions.RICH_FORMS
)
MINT_ELICITATION_ID = lossless("mint-elicitation-id", "A web page to visit gets an id")

# Lifecycle and errors.
DROP_CAPABILITY = flagged("drop-capability", "A capability that cannot be carried is not offered")
DROP_REQUEST_CONTEXT = flagged(
    "drop-request-context",
    "What a stateless peer says of itself on each message is removed",
    lifecycle.STATELESS,
)
MAP_ERROR_CODE = lossless("map-error-code", "An error gets the target's code for the same fault")
WRAP_ERROR_CODE = flagged("wrap-error-code", "A code that the target reserves moves to `data`")

# The bridge.
DROP_NOTIFICATION = flagged("drop-notification", "A notification has no place on the other side")
DROP_STALE_PROGRESS = flagged("drop-stale-progress", "Progress that does not rise is dropped")
GUESS_OWNER = flagged("guess-owner", "A question is sent with one of several calls that may own it")
REFUSE_QUESTION = flagged("refuse-question", "A server's question cannot reach the client")
DRIVE_TASK = lossless("drive-task", "A task is run to its end, and its result returned")
INVENT_PEER_NAME = flagged("invent-peer-name", "A peer that gave no name is called `unknown`")
HIDE_TOOL = flagged("hide-tool", "A tool with an invalid `x-mcp-header` is not listed")
RESTART_SESSION = flagged("restart-session", "The server was restarted, and lost any state")
RUN_IN_OTHER_ERA = flagged(
    "run-in-other-era", "A call that needs the other era of MCP is run again from its beginning"
)

DROP_TITLE = flagged("drop-title", "A title is removed", tool.TITLE)
DROP_TASK_SUPPORT = flagged("drop-task-support", "Task support is not shown", tool.TASK_SUPPORT)
DROP_CACHE_HINTS = flagged("drop-cache-hints", "Cache hints are removed", payload.CACHE_HINTS)

_DROPPING: Final = (
    DROP_ICONS,
    DROP_LAST_MODIFIED,
    DROP_META,
    DROP_TITLE,
    DROP_TASK_SUPPORT,
    DROP_CACHE_HINTS,
    flagged("drop-tool-hints", "Hints on a tool's effects are removed", tool.TOOL_ANNOTATIONS),
    flagged("drop-output-schema", "An output schema is removed", tool.OUTPUT_SCHEMA),
    flagged("drop-strictness", "A tool's promise of strictness is removed", tool.STRICT_TOOL),
    flagged("drop-peer-details", "A peer's details are removed", lifecycle.PEER_DETAILS),
    flagged("drop-progress-message", "Words beside progress are removed", payload.PROGRESS_MESSAGE),
    flagged(
        "drop-completion-context",
        "A completion's context is removed",
        primitives.COMPLETION_CONTEXT,
    ),
    flagged("drop-task-request", "A request for a task runs as a plain one", tasks.TASKS),
    flagged("drop-elicitation-id", "A web page's id is removed", questions.ELICITATION_ID),
)
DROPS: Final[dict[int | None, DegradeRule]] = {
    **{rule.feature: rule for rule in _DROPPING},
    questions.SERVER_REQUESTS: DROP_META,
    questions.ELICITATION_MODES: OMIT_FORM_MARKER,
}
"""The rule that removes a member which needs a feature. Without one, lowering refuses."""
