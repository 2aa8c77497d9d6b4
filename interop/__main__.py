"""python -m interop [--quick] [SUITE...] [-- PYTEST ARGUMENTS]

Installs what the suites run, then runs their tests in isolation.
"""

import argparse
import pkgutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import interop
from interop import agents
from interop.agents import atif
from interop.agents.programs import named_in
from interop.gateway import ollama
from interop.isolation import run_isolated
from interop.toolbox import ROOT

SUITES = [module.name for module in pkgutil.iter_modules(interop.__path__) if module.ispkg]

words = sys.argv[1:]
split = words.index("--") if "--" in words else len(words)
parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
parser.add_argument("--quick", action="store_true", help="leave out the tests marked slow")
arguments = parser.parse_args(words[:split])
suites = arguments.suites or SUITES
if arguments.quick:
    suites = [each for each in suites if not hasattr(import_module(f"interop.{each}"), "ONLY_SLOW")]

with ThreadPoolExecutor() as pool:
    list(pool.map(lambda suite: import_module(f"interop.{suite}").install(), suites))

folders = [ROOT / "interop" / suite for suite in suites]
selection = ["-m", "not slow"] if arguments.quick else []
pytest = [sys.executable, "-m", "pytest", "-q", *folders, *selection, *words[split + 1 :]]

# The agents are many and large, so only those that the selected tests name are installed.
collected = subprocess.run(
    [*pytest, "--collect-only", "--verbosity=-1"], capture_output=True, text=True
)
test_ids = " ".join(line for line in collected.stdout.splitlines() if "::" in line)
agents.install(named_in(test_ids))
if "atif" in test_ids:
    atif.install()
if "test_real_server" in test_ids:
    ollama.install()

sys.exit(run_isolated(pytest))
