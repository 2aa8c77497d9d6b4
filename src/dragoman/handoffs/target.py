"""Where a handoff goes: the agent as it is now set up, the folder, and the room for history."""

from __future__ import annotations

from functools import cached_property
from typing import Final

from dragoman import catalog
from dragoman.agents.store import ConfiguredModel, SessionRef
from dragoman.handoffs.sizes import Size
from dragoman.models import model_facts

LEAST_MAX_TOKENS: Final = 500

_SHARE_FOR_HISTORY: Final = 0.65
"""Of a context window. The rest is for the agent's own prompt and tools, and to work in."""
_LEAST_ROOM_TO_WORK: Final = 30_000
_OPENAI_STANDARD_WINDOW: Final = 272_000
"""OpenAI's models take more, but agents use that only if their settings ask for it."""


class HandoffTarget:
    """`max_tokens` and `last_prompts` are the user's own limits on what is handed over."""

    def __init__(
        self,
        agent: str,
        cwd: str,
        *,
        profile: str | None = None,
        max_tokens: int | None = None,
        last_prompts: int | None = None,
    ) -> None:
        self.agent, self.cwd = agent, cwd
        self.max_tokens, self.last_prompts = max_tokens, last_prompts
        self.codec = catalog.writable_tool(agent).as_installed()
        store = self.codec.store()
        self.store = store if profile is None else store.with_profile(profile)

    @property
    def title(self) -> str:
        """The agent's name as people write it."""
        return self.codec.agent.title

    @cached_property
    def _model(self) -> ConfiguredModel:
        return self.store.configured_model(self.cwd)

    @property
    def window(self) -> int | None:
        """The model's context in its own tokens, if that is known."""
        facts = model_facts(self._model.name)
        if not self._model.window and facts.input_limit and facts.maker == "openai":
            return min(facts.input_limit, _OPENAI_STANDARD_WINDOW)
        return self._model.window or facts.input_limit

    @property
    def token_factor(self) -> float:
        """The model's own tokens for each one that `estimate_tokens` counts."""
        return model_facts(self._model.name).token_factor

    @property
    def budget(self) -> Size:
        """The most history to hand over, in the tokens that `estimate_tokens` counts."""
        limits = [each for each in (self.window, self._model.compacts_at) if each]
        usual = _room_for_history(min(limits)) if limits else self.codec.agent.token_budget
        tokens = int((self.max_tokens or usual) / self.token_factor)
        return Size(tokens, self.codec.agent.item_budget)

    def translates_all(self, session: SessionRef) -> bool:
        """Whether the user asked for a smaller history than restored records would give."""
        is_refit = self.max_tokens is not None and session.tool == self.agent
        return is_refit or self.last_prompts is not None

    def listed(self, session: SessionRef) -> SessionRef | None:
        """The session as the agent lists it now, if it does and would resume it."""
        listed = (each for each in self.store.conversations(self.cwd) if each.id == session.id)
        return next(filter(self.store.can_resume, listed), None)


def _room_for_history(window: int) -> int:
    tokens = min(int(window * _SHARE_FOR_HISTORY), window - _LEAST_ROOM_TO_WORK)
    return max(tokens, window // 4, LEAST_MAX_TOKENS)
