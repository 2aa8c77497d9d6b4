"""Harbor's validator, the judge of trajectories in ATIF."""

import json
import subprocess

from interop.toolbox import venv

_VALIDATE = """
import json, sys
from harbor.utils.trajectory_validator import TrajectoryValidator

errors = {}
for path in sys.argv[1:]:
    validator = TrajectoryValidator()
    if not validator.validate(path):
        errors[path] = validator.get_errors()
json.dump(errors, sys.stdout)
"""


def install():
    return venv("harbor", "harbor==0.26.0", python="3.12") / "python"


def errors_in(paths):
    """What Harbor finds wrong, by file. It overlooks unanswered calls and repeated call ids."""
    return json.loads(subprocess.check_output([install(), "-c", _VALIDATE, *paths]))
