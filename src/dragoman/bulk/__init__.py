"""Converting folders of files: `plan` finds the jobs, `ledger` knows which are done."""

from dragoman.bulk.batch import Batch, convert_files
from dragoman.bulk.job import Outcome

__all__ = ["Batch", "Outcome", "convert_files"]
