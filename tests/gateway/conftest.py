import pytest

from dragoman.models import provider_named, provider_names
from dragoman.models.providers import _providers
from tests.gateway.provider import KEY


@pytest.fixture(autouse=True)
def keys(monkeypatch, home):
    """A dummy key for every provider, in place of any real one."""
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    for provider in map(provider_named, provider_names()):
        for variable in provider.key_variables:
            monkeypatch.setenv(variable, KEY)
    yield
    _providers.cache_clear()  # Forget those that a test's configuration has added.


@pytest.fixture
def anyio_backend():
    return "asyncio"
