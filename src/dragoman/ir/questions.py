"""What an MCP server asks of its client: sampling, elicitation and roots."""

from __future__ import annotations

from typing import Final, TypeAlias

from dragoman.ir import features as f
from dragoman.ir.conversation import AssistantMessage, UserMessage
from dragoman.ir.extensions import Raw
from dragoman.ir.features import Feature
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.payload import Empty, IrParams, Part, Payload
from dragoman.ir.settings import Settings
from dragoman.ir.tasks import TASKS
from dragoman.ir.tool import ToolDefinition

SERVER_REQUESTS = Feature("server-requests", "Requests from a server to its client")
INPUT_ROUNDS = Feature("input-rounds", "Results that ask for input, and retries that bring it")
SAMPLING_TOOLS = Feature("sampling-tools", "Tools for the model in a sampling request")
SAMPLING_CONTEXT = Feature("sampling-context", "A way to say that a client adds context")
SAMPLING_ARRAYS = Feature("sampling-arrays", "Several blocks in one sampling message")
SAMPLING_META = Feature("sampling-meta", "Metadata on a sampling message")
ELICITATION = Feature("elicitation", "A server's question to the user")
ELICITATION_MODES = Feature("elicitation-modes", "A choice between a form and a web page")
ELICITATION_ID = Feature("elicitation-id", "An id by which a web page's completion is announced")
RICH_FORMS = Feature("rich-forms", "Defaults, titled choices and multiple choice in a form")

SamplingMessage: TypeAlias = UserMessage | AssistantMessage

_RICH_KEYWORDS: Final = frozenset({"oneOf", "items", "default"})


def _arrays_needed(*messages: SamplingMessage | Raw) -> int:
    several = any(not isinstance(each, Raw) and len(each.content) != 1 for each in messages)
    return SAMPLING_ARRAYS if several else 0


class ModelPreferences(Part, frozen=True):
    """What a server wants of the model that samples. Each priority runs from 0 to 1."""

    hints: tuple[JsonDict, ...] | None = None
    cost: int | float | None = None
    speed: int | float | None = None
    intelligence: int | float | None = None


class SamplingRequest(Payload, frozen=True, tag="sampling_request"):
    """A server's request that the client's model reply to some messages."""

    field_features = {
        "tools": SAMPLING_TOOLS,
        "tool_choice": SAMPLING_TOOLS,
        "task": TASKS,
        "meta": SERVER_REQUESTS,
    }

    messages: tuple[UserMessage | AssistantMessage | Raw, ...]
    settings: Settings = Settings()
    system_prompt: str | None = None
    tools: tuple[ToolDefinition | Raw, ...] | None = None
    tool_choice: JsonDict | None = None
    preferences: ModelPreferences | None = None
    include_context: str | None = None
    metadata: JsonDict | None = None
    task: JsonDict | None = None

    def needs(self) -> int:
        return Payload.needs(self) | _arrays_needed(*self.messages)


class SamplingResult(Payload, frozen=True, tag="sampling_result"):
    """The model's reply to a `SamplingRequest`."""

    message: UserMessage | AssistantMessage

    def needs(self) -> int:
        return Payload.needs(self) | _arrays_needed(self.message)


def is_rich_field(field: Json) -> bool:
    """Whether a form's field needs `RICH_FORMS`."""
    if not isinstance(field, dict) or field.get("type") == "boolean":
        return False
    return not _RICH_KEYWORDS.isdisjoint(field)


class ElicitRequest(Payload, frozen=True, tag="elicit_request"):
    """A form to fill in, given by its `schema`, or a `url` to visit."""

    base_features = ELICITATION
    field_features = {
        "mode": ELICITATION_MODES,
        "elicitation_id": ELICITATION_ID,
        "task": TASKS,
        "meta": SERVER_REQUESTS,
    }

    message: str
    schema: JsonDict | None = None
    mode: str | None = None
    url: str | None = None
    elicitation_id: str | None = None
    task: JsonDict | None = None

    @property
    def fields(self) -> JsonDict:
        fields = (self.schema or {}).get("properties")
        return fields if isinstance(fields, dict) else {}

    def needs(self) -> int:
        rich = "$schema" in (self.schema or ()) or any(map(is_rich_field, self.fields.values()))
        return Payload.needs(self) | (RICH_FORMS if rich else 0)


class ElicitResult(Payload, frozen=True, tag="elicit_result"):
    """The user's answer: `accept` with the form's `content`, `decline` or `cancel`."""

    base_features = ELICITATION
    field_features = {"meta": SERVER_REQUESTS}

    action: str
    content: JsonDict | None = None

    def needs(self) -> int:
        has_choices = list in map(type, (self.content or {}).values())
        return Payload.needs(self) | (RICH_FORMS if has_choices else 0)


class ElicitationComplete(Payload, frozen=True, tag="elicitation_complete"):
    """Says that the user has finished with the web page of an `ElicitRequest`."""

    base_features = ELICITATION_ID

    elicitation_id: str


class Root(Part, frozen=True, tag="root"):
    """A folder or a file that the client lets a server work in."""

    field_features = {"meta": f.NESTED_META}

    uri: str
    name: str | None = None
    meta: JsonDict | None = None


class RootList(Payload, frozen=True, tag="root_list"):
    """A client's answer to `roots/list`."""

    field_features = {"meta": SERVER_REQUESTS}

    roots: tuple[Root | Raw, ...]


class InputRequest(Part, frozen=True, tag="input_request"):
    """One of the requests that an `InputRequired` result puts to the client."""

    method: str
    params: SamplingRequest | ElicitRequest | Empty | IrParams | None = None


class InputRequired(Payload, frozen=True, tag="input_required"):
    """A result that asks for input. The client retries with the answers and the same `state`."""

    base_features = INPUT_ROUNDS

    requests: dict[str, InputRequest | Raw] | None = None
    state: str | None = None


class Retriable(Payload, frozen=True, kw_only=True):
    """A request that may be the retry of one that ended in `InputRequired`."""

    field_features = {"responses": INPUT_ROUNDS, "state": INPUT_ROUNDS, "task": TASKS}

    responses: dict[str, SamplingResult | ElicitResult | RootList | Raw] | None = None
    state: str | None = None
