import shutil
import tempfile
from pathlib import Path

import pytest

from interop.agents.machine import Machine


@pytest.fixture
def machine():
    # pytest's own folders have names too long for a socket's path.
    folder = Path(tempfile.mkdtemp(prefix="agents-"))
    yield Machine(folder)
    shutil.rmtree(folder, ignore_errors=True)
