"""How the package's modules depend on each other."""

import subprocess
import sys

import grimp
import pytest

from tests.support.recordings import SHOP, lay_out, recording


def circles():
    """Each set of modules that all reach each other, counting lazy and type-only imports too."""
    graph = grimp.build_graph("dragoman", cache_dir=None)
    # The package's face loads names on demand, and its modules read only `__version__` from it.
    for imported in graph.find_modules_directly_imported_by("dragoman"):
        graph.remove_import(importer="dragoman", imported=imported)
    above = {module: graph.find_downstream_modules(module) for module in graph.modules}
    return {
        tuple(sorted({module, *(other for other in above[module] if module in above[other])}))
        for module in graph.modules
    }


def test_no_import_circle_spans_more_than_two_files():
    found = circles()
    assert ("dragoman.agents.codec", "dragoman.agents.store") in found
    assert [circle for circle in found if len(circle) > 2] == []


@pytest.mark.parametrize(
    "words",
    [("list", "--all"), ("search", "--all", "cart"), ("show", recording("pi", "tools").path)],
    ids=["list", "search", "detection"],
)
def test_an_agent_that_is_not_in_use_is_not_imported(home, words):
    lay_out("pi", "tools", home, SHOP)
    script = "import sys; from dragoman.cli.main import main; main(); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, *words], encoding="utf-8")
    loaded = output.splitlines()[-1].split()
    codecs = [name for name in loaded if name.startswith("dragoman.agents.") and "codec" in name]
    assert sorted(codecs) == ["dragoman.agents.codec", "dragoman.agents.pi.codec"]
