"""`html`, `markdown` and `show` beside claude-code-log, and two bulk jobs against one."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

from bench.measure import DRAGOMAN, Row, interleaved, process_cost
from bench.transcripts import seed
from bench.transcripts.grow import grow
from interop import page
from interop.toolbox import venv
from tests.support.sharing import TOKEN

_PEER = "claude-code-log"
_BULK_FILES = 120


def install():
    page.install()
    return venv(_PEER, f"{_PEER}==1.7.0")


def _beside_peer(folder, megabytes, rounds, with_secret=False):
    source = grow(seed("claude-code"), folder / "in.jsonl", megabytes)
    if with_secret:
        opening = b'"thinking":"'
        source.write_bytes(source.read_bytes().replace(opening, opening + f"{TOKEN} ".encode(), 1))
    ours, theirs = folder / "ours.html", folder / "theirs.html"

    def peer():
        theirs.unlink(missing_ok=True)
        return process_cost([install() / _PEER, source, "-o", theirs])

    def export():
        return process_cost([DRAGOMAN, "convert", source, "--to", "html", "-o", ours, "--force"])

    export()  # The first run on a machine compiles the detector's rules.
    costs = interleaved({"ours": export, "peer": peer}, rounds)
    html = ours.read_bytes()
    assert html.count(b'<details class="call') == source.read_bytes().count(b'"type":"tool_use"')
    assert TOKEN.encode() not in html and (b"[REDACTED:" in html) == with_secret
    assert theirs.stat().st_size > len(html) / 2
    case = f"html, masking on, {megabytes} MB{' with a secret' * with_secret}"
    limit = 1 / 5 if megabytes == 100 else None  # A smaller page is mostly start-up.
    yield Row(f"{case}: CPU", "s", costs["ours"].cpu, _PEER, costs["peer"].cpu, limit)
    if megabytes == 100 and not with_secret:
        yield Row(f"{case}: memory", "MB", costs["ours"].megabytes, _PEER, costs["peer"].megabytes)
        yield Row(f"{case}: page", "MB", len(html) / 1e6, _PEER, theirs.stat().st_size / 1e6)
        (seen,) = page.visit({"path": ours, "tell": "document.querySelectorAll('.call').length"})
        assert seen["told"] == html.count(b'<details class="call')
        yield Row(f"{case}: opening it in Chromium", "s", seen["seconds"], "the limit", 10, 1)


def _text_beside_peer(folder, megabytes, rounds):
    """The peer has nothing for a terminal, so `show` is set beside its Markdown too."""
    source = grow(seed("claude-code"), folder / "in.jsonl", megabytes)
    markdown, shown, theirs = (folder / name for name in ("ours.md", "shown.txt", "theirs.md"))

    def peer():
        theirs.unlink(missing_ok=True)
        return process_cost([install() / _PEER, source, "--format", "md", "-o", theirs])

    def printed(path, *words):
        with open(path, "wb") as output:
            return process_cost([DRAGOMAN, *words], stdout=output)

    contenders = {
        "markdown, masking on": partial(printed, markdown, "convert", source, "--to", "markdown"),
        "show": partial(printed, shown, "show", source, "--color", "always"),
    }
    costs = interleaved({**contenders, "peer": peer}, rounds)
    calls = source.read_bytes().count(b'"type":"tool_use"')
    assert markdown.read_text().count("\nResult:\n") == calls
    assert shown.read_text().count("●\x1b[0m ") == calls
    assert theirs.stat().st_size > markdown.stat().st_size / 2
    for name in contenders:
        yield Row(f"{name}, {megabytes} MB: CPU", "s", costs[name].cpu, _PEER, costs["peer"].cpu)


def _two_jobs_against_one(folder):
    (corpus := folder / "in").mkdir()
    for number in range(_BULK_FILES):
        grow(seed("claude-code"), corpus / f"{number}.jsonl", 1 + number % 8)

    def convert(jobs):
        shutil.rmtree(out := folder / f"out-{jobs}", ignore_errors=True)
        return process_cost([DRAGOMAN, "convert", corpus, "--to", "codex", "-o", out, "-j", jobs])

    costs = interleaved({jobs: lambda jobs=jobs: convert(jobs) for jobs in (1, 2)}, 7)
    for path in corpus.iterdir():
        one, two = (folder / f"out-{jobs}" / path.name for jobs in (1, 2))
        assert one.read_bytes() == two.read_bytes()
    case = f"{_BULK_FILES} files to codex with two jobs"
    yield Row(f"{case}: wall time", "s", costs[2].wall, "one job", costs[1].wall, 1 / 1.7)
    yield Row(f"{case}: CPU", "s", costs[2].cpu, "one job", costs[1].cpu)


def run():
    cases = [
        (_beside_peer, 1, 15),
        (_beside_peer, 10, 5),
        (_beside_peer, 100, 3),
        (_beside_peer, 1, 15, True),
        (_beside_peer, 100, 1, True),
        (_text_beside_peer, 1, 9),
        (_text_beside_peer, 100, 1),
        (_two_jobs_against_one,),
    ]
    for measure, *arguments in cases:
        with tempfile.TemporaryDirectory() as folder:
            yield from measure(Path(folder), *arguments)
