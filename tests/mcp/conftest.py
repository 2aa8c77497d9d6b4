import pytest

from tests.mcp.rig import Rig


@pytest.fixture
def rig():
    """Makes a `Rig`, whose traffic is checked when the test ends."""
    made = []

    def make(*arguments, **options):
        made.append(Rig(*arguments, **options))
        return made[-1]

    yield make
    for each in made:
        each.check()
