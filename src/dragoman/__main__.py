"""The `dragoman` process."""

import gc
import sys


def run() -> None:
    # Values here form no cycles, and searching for some is a tenth of a short run's cost.
    gc.set_threshold(50_000)
    from dragoman.cli.main import main

    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
