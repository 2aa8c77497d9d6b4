"""Facts about models and about the providers that serve them, kept as data.

`generated.json` comes from `scripts/update_models.py`, `overrides.toml` corrects it, and
`providers.toml` has a row for each provider. Callers add their own with `add_model` and
`add_provider`.
"""

from dragoman.models.catalog import add_model, model_facts
from dragoman.models.facts import ModelFacts, Provider
from dragoman.models.providers import add_provider, provider_named, provider_names

__all__ = [
    "ModelFacts",
    "Provider",
    "add_model",
    "add_provider",
    "model_facts",
    "provider_named",
    "provider_names",
]
