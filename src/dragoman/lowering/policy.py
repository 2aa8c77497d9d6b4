"""Which losses the caller accepts, and the errors that follow from refusing one."""

from __future__ import annotations

from dragoman.errors import RefusedError, UsageError
from dragoman.ir.extensions import Frozen
from dragoman.lowering.rules import DegradeRule, Loss


class DegradePolicy(Frozen, frozen=True):
    """Allows every rule up to the loss `limit`, and the rules in `named` besides."""

    limit: Loss = Loss.FLAGGED
    named: frozenset[str] = frozenset()

    @classmethod
    def strict(cls) -> DegradePolicy:
        return cls(Loss.NONE)

    @classmethod
    def permissive(cls) -> DegradePolicy:
        return cls(Loss.DESTRUCTIVE)

    def allow(self, *rules: str) -> DegradePolicy:
        """This policy, with the named rules allowed too. `all` names every rule."""
        if not all(isinstance(rule, str) for rule in rules):
            raise UsageError('allow takes the names one by one, as in allow("a", "b")')
        limit = Loss.DESTRUCTIVE if "all" in rules else self.limit
        return DegradePolicy(limit, self.named.union(rules) - {"all"})

    def allows(self, rule: DegradeRule) -> bool:
        loss = rule.loss
        return loss is self.limit or loss is _NONE or self.limit is _ALL or rule in self.named


_NONE, _ALL = Loss.NONE, Loss.DESTRUCTIVE


class LowerError(RefusedError):
    """A value cannot be expressed at `target`. `path` points to it in the source."""

    def __init__(
        self, reason: str, target: str = "", path: str = "", rule: DegradeRule | None = None
    ) -> None:
        super().__init__(reason, target, path, rule)
        self.reason, self.target, self.path, self.rule = reason, target, path, rule

    def __str__(self) -> str:
        text = f"cannot convert {self.path or 'the input'} to {self.target}: {self.reason}"
        if self.rule is None:
            return text
        return f"{text}; allow the {self.rule.loss} rule {self.rule} (--allow {self.rule}) to go on"


class FeatureUnavailable(LowerError):
    """A rule would make the value fit, but the policy forbids it."""


class NoRuleForFeature(LowerError):
    """The target lacks a feature, and no rule does without it."""


class FieldNotRepresentable(LowerError):
    """The value does not fit the target's types, so no policy helps."""
