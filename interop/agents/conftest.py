import shutil
import tempfile
from pathlib import Path

import pytest

from interop.agents.machine import Machine
from interop.agents.programs import named_in


@pytest.fixture
def machine(request):
    """A scratch machine that has the programs which the test's id names."""
    # pytest's own folders have names too long for a socket's path.
    folder = Path(tempfile.mkdtemp(prefix="agents-"))
    machine = Machine(folder, *named_in(request.node.nodeid))
    yield machine
    machine.close()
    shutil.rmtree(folder, ignore_errors=True)
