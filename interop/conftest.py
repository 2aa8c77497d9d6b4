import pytest

from interop.isolation import is_isolated


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by --quick")


@pytest.fixture(scope="session", autouse=True)
def _isolated():
    if not is_isolated():
        pytest.exit("real programs run only in isolation: use `make interop`", returncode=2)
