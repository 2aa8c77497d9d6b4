"""MCP's handshake: how a client and a server name themselves and their capabilities."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from dragoman.ir.content import ResourceIcon
from dragoman.ir.extensions import Raw, Value
from dragoman.ir.features import ICONS, Feature, FeatureSet
from dragoman.ir.json import JsonDict
from dragoman.ir.payload import Cacheable, Part, Payload
from dragoman.ir.questions import ELICITATION, ELICITATION_MODES, SAMPLING_CONTEXT, SAMPLING_TOOLS
from dragoman.ir.tasks import TASKS
from dragoman.ir.tool import TITLE

SESSIONS = Feature("sessions", "A handshake, and state that outlasts a request")
STATELESS = Feature("stateless", "Requests that each say who sends them, with no handshake")
PEER_DETAILS = Feature("peer-details", "A peer's description and website")
COMPLETIONS_CAPABILITY = Feature("completions-capability", "A way to say that a server completes")
EXTENSIONS_CAPABILITY = Feature("extensions-capability", "A way to name protocol extensions")

_CAPABILITY_NEEDS: Final = {
    ("completions", None): COMPLETIONS_CAPABILITY,
    ("extensions", None): EXTENSIONS_CAPABILITY,
    ("tasks", None): TASKS,
    ("elicitation", "form"): ELICITATION_MODES,
    ("elicitation", "url"): ELICITATION_MODES,
    ("elicitation", None): ELICITATION,
    ("sampling", "context"): SAMPLING_CONTEXT,
    ("sampling", "tools"): SAMPLING_TOOLS,
    ("roots", "listChanged"): SESSIONS,
}


class Capabilities(Value, frozen=True):
    """What a peer offers. The set is open: each name maps to that capability's settings."""

    offers: JsonDict = {}

    def has(self, *path: str) -> bool:
        """Whether the capability, or the setting below it, is present and not switched off."""
        member: object = self.offers
        for key in path:
            member = member.get(key) if isinstance(member, dict) else None
        return member is not None and member is not False

    def features_by_setting(self) -> Iterator[tuple[str, str | None, Feature]]:
        """Each capability and setting here that needs a feature. Settings come first."""
        for (name, setting), feature in _CAPABILITY_NEEDS.items():
            settings = self.offers.get(name)
            if isinstance(settings, dict) and (setting is None or setting in settings):
                yield name, setting, feature

    def needs(self) -> int:
        return FeatureSet(feature for _, _, feature in self.features_by_setting()).mask


class Implementation(Part, frozen=True):
    """The name and version that a client or a server claims for itself."""

    field_features = {
        "title": TITLE,
        "description": PEER_DETAILS,
        "website_url": PEER_DETAILS,
        "icons": ICONS,
    }

    name: str
    version: str
    title: str | None = None
    description: str | None = None
    website_url: str | None = None
    icons: tuple[ResourceIcon | Raw, ...] | None = None


class InitializeRequest(Payload, frozen=True, tag="initialize_request"):
    """A client's opening request, with the revision that it prefers."""

    base_features = SESSIONS

    revision: str
    capabilities: Capabilities | None = None
    client: Implementation | None = None


class InitializeResult(Payload, frozen=True, tag="initialize_result"):
    """A server's answer to `initialize`, with the revision that it chose."""

    base_features = SESSIONS

    revision: str
    capabilities: Capabilities | None = None
    server: Implementation | None = None
    instructions: str | None = None


class DiscoverResult(Cacheable, frozen=True, tag="discover_result"):
    """What a server supports, in revisions that have no handshake."""

    base_features = STATELESS

    revisions: tuple[str, ...]
    capabilities: Capabilities | None = None
    instructions: str | None = None


class Subscription(Payload, frozen=True, tag="subscription"):
    """The change notifications that a client asks for, or that a server grants."""

    base_features = STATELESS

    tools: bool | None = None
    prompts: bool | None = None
    resources: bool | None = None
    uris: tuple[str, ...] | None = None
