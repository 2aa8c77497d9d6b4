"""Sample data that the project may not hold. It lies in `shared`, beside the checkout."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"

USES_SHARED = SHARED.is_dir() or bool(os.environ.get("CI"))
"""In CI its absence is a failure, and no reason to test less."""
needs_shared = pytest.mark.skipif(not USES_SHARED, reason="needs the sample data in ../shared")


def shared_files(*patterns):
    """Test parameters: the matching files. With none, one that skips, or in CI fails."""
    paths = sorted(path for pattern in patterns for path in SHARED.glob(pattern))
    found = [pytest.param(path, id=str(path.relative_to(SHARED))) for path in paths]
    return found or [pytest.param(SHARED / patterns[0], marks=needs_shared)]
