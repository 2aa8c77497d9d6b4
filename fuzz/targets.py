"""Each target: its check, its seeds, and the modules whose strings make its dictionary."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from dragoman.wire.zstd import packed
from fuzz import handoffs, oracles, seeds
from tests.support.recordings import TOOLS


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], Iterable[bytes]]
    sources: tuple[str, ...]


def _transcript(tool):
    sources = (f"transcripts/{tool.replace('-', '_')}/*",)
    return Target(partial(oracles.codec, tool), partial(seeds.transcripts, tool), sources)


def _api(name, check, inputs):
    sources = (f"providers/{name.replace('-', '_')}/*", "providers/*", "lowering/schemas")
    return Target(partial(check, name), partial(inputs, name), sources)


def _lines():
    text = b"\xef\xbb\xbfone\r\n\n \ntwo"
    return [text, b"".join(packed([text]))]


def _everything():
    return [*seeds.one_of_each(), *seeds.transcripts()]


_READERS = ("transcripts/*/*", "providers/*/*")

TARGETS = {
    "json": Target(oracles.exact_json, seeds.JSON.__iter__, ("ir/json",)),
    "source": Target(oracles.source_lines, _lines, ("wire/source",)),
    "detect": Target(oracles.detection, seeds.one_of_each, ("**/codec",)),
    **{tool: _transcript(tool) for tool in TOOLS},
    "ir": Target(oracles.ir_file, seeds.ir_files, ("ir/*",)),
    **{name: _api(name, oracles.codec, seeds.documents) for name in seeds.APIS},
    **{f"{name}-stream": _api(name, oracles.stream, seeds.streams) for name in seeds.APIS},
    "mcp": Target(oracles.mcp, seeds.mcp_messages, ("mcp/*",)),
    "check": Target(oracles.check_and_fix, _everything, _READERS),
    "return-trip": Target(handoffs.return_trip, handoffs.trip_seeds, _READERS[:1]),
    "opencode-database": Target(
        handoffs.database, handoffs.database_seeds, ("transcripts/opencode/*",)
    ),
    "glance": Target(oracles.glances, seeds.transcripts, _READERS[:1]),
    "masking": Target(oracles.masking, seeds.SECRETS.__iter__, ("redaction/*",)),
    "render-text": Target(oracles.render_text, seeds.PROSE.__iter__, ("render/*",)),
    "render-file": Target(oracles.render_file, _everything, ("render/*", *_READERS)),
    "codex-script": Target(oracles.codex_script, seeds.SCRIPTS.__iter__, ("transcripts/codex/*",)),
}
