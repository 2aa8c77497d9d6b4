"""Where a handoff goes: the agent as it is now set up, the folder, and the room for history."""

from __future__ import annotations

from functools import cached_property
from typing import Final

from dragoman import catalog
from dragoman.agents.store import SessionRef
from dragoman.handoffs.sizes import Size
from dragoman.models import model_facts

_SHARE_FOR_HISTORY: Final = 0.65
"""Of a context window. The rest is for the agent's own prompt and tools, and to work in."""
_LEAST_ROOM_TO_WORK: Final = 30_000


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
        return self.codec.toolset.agent

    @cached_property
    def budget(self) -> Size:
        """The most history to hand over, in the tokens that `estimate_tokens` counts."""
        model = self.store.configured_model(self.cwd)
        facts = model_facts(model.name) if model.name else None
        window = model.window or (facts and facts.input_limit)
        tokens = self.max_tokens or (_history_within(window) if window else self.store.token_budget)
        return Size(int(tokens / (facts.token_factor if facts else 1)), self.store.item_budget)

    def refits(self, session: SessionRef) -> bool:
        """Whether a session is to be made smaller within its own agent, as only a budget asks."""
        return self.max_tokens is not None and session.tool == self.agent

    def listed(self, session: SessionRef) -> SessionRef | None:
        """The session as the agent lists it now, if it does and would resume it."""
        listed = (each for each in self.store.conversations(self.cwd) if each.id == session.id)
        return next(filter(self.store.can_resume, listed), None)


def _history_within(window: int) -> int:
    tokens = min(int(window * _SHARE_FOR_HISTORY), window - _LEAST_ROOM_TO_WORK)
    return max(tokens, window // 4)
