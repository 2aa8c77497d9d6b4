"""Where a handoff goes: the agent as it is now set up, the folder, and the room for history."""

from __future__ import annotations

from functools import cached_property
from typing import Final

from dragoman import catalog
from dragoman.agents.store import ConfiguredModel, SessionRef
from dragoman.handoffs.sizes import Size
from dragoman.models import ModelFacts, model_facts

LEAST_MAX_TOKENS: Final = 500

_SHARE_FOR_HISTORY: Final = 0.65
"""Of a context window. The rest is for the agent's own prompt and tools, and to work in."""
_LEAST_ROOM_TO_WORK: Final = 30_000
_OPENAI_STANDARD_WINDOW: Final = 272_000
"""OpenAI's models take more, but agents use that only if their settings ask for it."""


class HandoffTarget:
    """`max_tokens` is the user's own budget, in the place of the one that the window gives."""

    def __init__(self, agent: str, profile: str | None, cwd: str, max_tokens: int | None) -> None:
        self.agent, self.cwd, self.max_tokens = agent, cwd, max_tokens
        self.codec = catalog.tool(agent)
        store = self.codec.store()
        self.store = store if profile is None else store.with_profile(profile)

    @property
    def title(self) -> str:
        """The agent's name as people write it."""
        return self.codec.agent.title

    @cached_property
    def budget(self) -> Size:
        """The most history to hand over, in the tokens that `estimate_tokens` counts."""
        model = self.store.configured_model(self.cwd)
        facts = model_facts(model.name)
        tokens = self.max_tokens or _room_for_history(model, facts) or self.codec.agent.token_budget
        return Size(int(tokens / facts.token_factor), self.codec.agent.item_budget)

    def refits(self, session: SessionRef) -> bool:
        """Whether a session is to be made smaller within its own agent, as only a budget asks."""
        return self.max_tokens is not None and session.tool == self.agent

    def listed(self, session: SessionRef) -> SessionRef | None:
        """The session as the agent lists it now, if it does and would resume it."""
        listed = (each for each in self.store.conversations(self.cwd) if each.id == session.id)
        return next(filter(self.store.can_resume, listed), None)


def _room_for_history(model: ConfiguredModel, facts: ModelFacts) -> int | None:
    """In the model's own tokens. None if its window is not known."""
    window = model.window or facts.input_limit
    if window and not model.window and facts.maker == "openai":
        window = min(window, _OPENAI_STANDARD_WINDOW)
    limit = min((each for each in (window, model.compacts_at) if each and each > 0), default=None)
    if limit is None:
        return None
    tokens = min(int(limit * _SHARE_FOR_HISTORY), limit - _LEAST_ROOM_TO_WORK)
    return max(tokens, limit // 4, LEAST_MAX_TOKENS)
