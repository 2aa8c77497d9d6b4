"""The `dragoman` process."""

import gc
import sys

from dragoman.memory import reuse_freed_pages


def run() -> None:
    # Values here form no cycles, and searching for some is a tenth of a short run's cost.
    gc.set_threshold(50_000)
    reuse_freed_pages()
    from dragoman.cli.main import main

    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
