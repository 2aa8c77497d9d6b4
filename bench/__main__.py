"""python -m bench [SUITE...]

Installs the peers, then prints each suite's figures as a Markdown table, measured in isolation.
"""

import pkgutil
import sys
from importlib import import_module

import bench
from interop.isolation import is_isolated, run_isolated

SUITES = [module.name for module in pkgutil.iter_modules(bench.__path__) if module.ispkg]

names = sys.argv[1:] or SUITES
if not set(names) <= set(SUITES):
    sys.exit(f"{__doc__}\nSuites: {', '.join(SUITES)}")
suites = {name: import_module(f"bench.{name}") for name in names}

if not is_isolated():
    for suite in suites.values():
        suite.install()
    sys.exit(run_isolated([sys.executable, "-m", "bench", *names]))

for name, suite in suites.items():
    print(f"\n## {name}\n\n| Case | dragoman | Against | Its figure | Ratio | Target |")
    print("| --- | ---: | --- | ---: | ---: | --- |")
    for row in suite.run():
        ours, theirs = (
            f"{each:.{4 if each < 1e4 else 7}g} {row.unit}" for each in (row.ours, row.theirs)
        )
        cells = (row.case, ours, row.against, theirs, f"{row.ratio:.3g}", row.verdict)
        print(f"| {' | '.join(cells)} |", flush=True)
