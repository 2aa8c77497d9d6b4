"""The `dragoman` process."""

import gc
import sys


def run() -> None:
    # Values here form no cycles, and searching for some is a tenth of a short run's cost.
    gc.set_threshold(50_000)
    try:
        # These take long enough to import for a Ctrl-C to arrive meanwhile.
        from dragoman.cli.main import main
        from dragoman.memory import reuse_freed_pages

        reuse_freed_pages()
        status = main()
    except KeyboardInterrupt:
        status = 130
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
