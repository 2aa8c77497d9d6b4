"""Converting many files: `plan` lists the jobs, `batch` runs them and `journal` records them."""

from dragoman.bulk.batch import Batch, convert_files
from dragoman.bulk.job import Outcome

__all__ = ["Batch", "Outcome", "convert_files"]
