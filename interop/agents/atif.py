"""Harbor's validator, the judge of trajectories in ATIF."""

import json
import subprocess

from interop.toolbox import venv

_VALIDATE = """
import json, sys
from harbor.utils.trajectory_validator import TrajectoryValidator

validator = TrajectoryValidator()
validator.validate(sys.argv[1])
json.dump(validator.get_errors(), sys.stdout)
"""


def install():
    return venv("harbor", "harbor==0.26.0", python="3.12") / "python"


def errors_in(path):
    """What Harbor finds wrong with a file. It overlooks unanswered calls and repeated call ids."""
    return json.loads(subprocess.check_output([install(), "-c", _VALIDATE, path]))
