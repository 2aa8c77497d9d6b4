"""Each target: its check, its seeds, and the modules whose strings make its dictionary."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from dragoman.agents.table import AGENTS
from dragoman.wire.zstd import packed
from fuzz import oracles, seeds, stores
from tests.support.recordings import agent_of
from tests.support.transcripts import dumped


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], Iterable[bytes]]
    sources: tuple[str, ...]


def _modules_of(agent):
    package = AGENTS[agent].codec.split(".")[2]
    return (f"agents/{package}/**/*",)


def _transcript(agent):
    check = partial(oracles.transcript, agent)
    return Target(check, partial(seeds.transcripts, agent), _modules_of(agent))


def _database(program):
    check, rows = partial(stores.database, program), partial(stores.database_seeds, program)
    return Target(check, rows, _modules_of(agent_of(program)))


def _api(name, check, inputs):
    sources = (f"providers/{name.replace('-', '_')}/*", "providers/*", "lowering/schemas")
    return Target(partial(check, name), partial(inputs, name), sources)


def _lines():
    text = b"\xef\xbb\xbfone\r\n\n \ntwo"
    return [text, b"".join(packed([text]))]


def _everything():
    return [*seeds.one_of_each(), *seeds.transcripts()]


_READERS = ("agents/*/*", "providers/*/*")

TARGETS = {
    "json": Target(oracles.exact_json, seeds.JSON.__iter__, ("ir/json",)),
    "source": Target(oracles.source_lines, _lines, ("wire/source",)),
    "detect": Target(oracles.detection, seeds.one_of_each, ("**/codec",)),
    **{agent: _transcript(agent) for agent in AGENTS},
    "ir": Target(oracles.ir_file, seeds.ir_files, ("ir/*",)),
    **{name: _api(name, oracles.codec, seeds.documents) for name in seeds.APIS},
    **{f"{name}-stream": _api(name, oracles.stream, seeds.streams) for name in seeds.APIS},
    "bedrock-stream": Target(
        oracles.bedrock_stream, partial(seeds.streams, "bedrock"), ("providers/bedrock/*",)
    ),
    "bedrock-headers": Target(
        oracles.bedrock_headers, seeds.FRAME_HEADERS.__iter__, ("providers/bedrock/event_stream",)
    ),
    "batch": Target(oracles.batch, seeds.batches, ("providers/*", "providers/*/codec")),
    "atif": Target(partial(oracles.codec, "atif"), seeds.trajectories, ("atif/*",)),
    "gateway-configuration": Target(
        oracles.configuration, lambda: [dumped(seeds.CONFIGURATION)], ("models/*", "gateway/routes")
    ),
    "mcp": Target(oracles.mcp, seeds.mcp_messages, ("mcp/*",)),
    "check": Target(oracles.check_and_fix, _everything, _READERS),
    "return-trip": Target(stores.return_trip, stores.trip_seeds, _READERS[:1]),
    "opencode-database": Target(
        stores.opencode_database, stores.opencode_seeds, ("agents/opencode/*",)
    ),
    **{f"{program}-database": _database(program) for program in stores.WITH_DATABASES},
    "archive": Target(stores.archive, stores.archive_seeds, ("handoffs/entry",)),
    "backup": Target(stores.backup, stores.backup_seeds, ("backups/*",)),
    "export": Target(stores.export, stores.export_seeds, ("agents/storage/export*",)),
    "listing": Target(oracles.listing, seeds.transcripts, _READERS[:1]),
    "masking": Target(oracles.masking, seeds.SECRETS.__iter__, ("redaction/*",)),
    "render-text": Target(oracles.render_text, seeds.PROSE.__iter__, ("render/*",)),
    "render-file": Target(oracles.render_file, _everything, ("render/*", *_READERS)),
    "codex-script": Target(oracles.codex_script, seeds.SCRIPTS.__iter__, ("agents/codex/*",)),
}
