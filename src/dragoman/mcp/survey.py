"""What a server speaks and offers, and what a client of each revision would lose of it."""

from __future__ import annotations

import asyncio
from collections import Counter
from typing import Final

from msgspec.structs import replace

from dragoman.errors import RefusedError
from dragoman.ir import features as f
from dragoman.ir import questions as q
from dragoman.ir.features import FeatureSet
from dragoman.ir.json import JsonDict
from dragoman.ir.rpc import IrError, IrResult
from dragoman.lowering.report import TranslationStep
from dragoman.lowering.rules import DegradeRule
from dragoman.mcp.bridge.messages import crossed, json_of
from dragoman.mcp.bridge.peers import ClientProfile, ServerProfile, greeting
from dragoman.mcp.bridge.ports import Answer, Host, Options
from dragoman.mcp.bridge.upstream import Upstream
from dragoman.mcp.methods import lift_result
from dragoman.mcp.revisions import REVISIONS, Revision
from dragoman.mcp.transports.far import Connect

_LISTS: Final = {
    "tools/list": ("tools", "tools"),
    "prompts/list": ("prompts", "prompts"),
    "resources/list": ("resources", "resources"),
    "resources/templates/list": ("resources", "resourceTemplates"),
}
"""Each method's capability, and the member that holds its entries."""

_SEEN_ONLY_IN_CALLS: Final = (
    f.AUDIO
    | f.RESOURCE_LINK
    | f.STRUCTURED_CONTENT
    | f.ANY_STRUCTURED_CONTENT
    | q.ELICITATION
    | q.ELICITATION_MODES
    | q.RICH_FORMS
    | q.SAMPLING_TOOLS
)
_INFO: Final = {"name": "dragoman-probe", "version": "1"}
_PATIENCE: Final = 30.0
_MAX_PAGES: Final = 1000


class _Tally(Counter[DegradeRule]):
    def step(self, step: TranslationStep) -> None:
        self[step.rule] += step.count

    def note(self, text: str) -> None:
        pass


class _Visit:
    """What the server showed one client: its greeting, and each page of its lists."""

    def __init__(self, server: ServerProfile) -> None:
        self.server = server
        self.pages: list[tuple[str, JsonDict]] = []


async def survey(connect: Connect, pinned: Revision | None, start_timeout: float) -> JsonDict:
    """Meet the server as a stateless client would, then offer it each older revision in turn."""
    options = Options(server_revision=pinned, start_timeout=start_timeout)
    latest = await _visit(connect, options, with_lists=True)
    spoken = [latest.server.revision]
    for older in () if pinned else reversed(REVISIONS):
        if all(REVISIONS.index(older) < REVISIONS.index(known) for known in spoken):
            try:
                offer = replace(options, server_revision=older)
                visit = await _visit(connect, offer, with_lists=False)
            except RefusedError:
                break
            spoken.append(visit.server.revision)
    counts: Counter[str] = Counter()
    for method, page in latest.pages:
        counts[_LISTS[method][1]] += len(page[_LISTS[method][1]])
    return {
        "server": latest.server.info,
        "revisions": [revision.name for revision in REVISIONS if revision in spoken],
        "capabilities": latest.server.capabilities.offers,
        "offers": dict(counts),
        "clients": {each.name: _outlook(latest, each) for each in REVISIONS},
    }


async def _visit(connect: Connect, options: Options, *, with_lists: bool) -> _Visit:
    loop = asyncio.get_running_loop()
    server = connect(Host(options, loop.call_later, _Tally()))
    upstream = server.upstream
    client = ClientProfile(options.server_revision or REVISIONS[-1], {}, _INFO)
    ready: asyncio.Future[IrError | None] = loop.create_future()
    try:
        upstream.connect()
        upstream.when_ready(client, ready.set_result)
        error = await ready
        if upstream.server is None:
            raise RefusedError(f"cannot reach the server: {error.message if error else 'it ended'}")
        visit = _Visit(upstream.server)
        for method, (capability, _) in _LISTS.items():
            if with_lists and visit.server.capabilities.has(capability):
                visit.pages += [(method, page) for page in await _pages(upstream, client, method)]
        return visit
    finally:
        await server.close()


async def _pages(upstream: Upstream, client: ClientProfile, method: str) -> list[JsonDict]:
    pages: list[JsonDict] = []
    params = None
    while len(pages) < _MAX_PAGES and upstream.server is not None:
        answered: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        upstream.request(method, upstream.framed(params, client), answered.set_result)
        if not (await asyncio.wait([answered], timeout=_PATIENCE))[0]:
            raise RefusedError(f"the server did not answer {method} within {_PATIENCE:g} s")
        answer = answered.result()
        page = json_of(answer.result) if isinstance(answer, IrResult) else None
        if type(page) is not dict or type(page.get(_LISTS[method][1])) is not list:
            break
        pages.append(page)
        if (cursor := page.get("nextCursor")) is None:
            break
        params = {"cursor": cursor}
    return pages


def _outlook(visit: _Visit, revision: Revision) -> JsonDict:
    tally, spoken = _Tally(), visit.server.revision
    host = Host(Options(), asyncio.get_running_loop().call_later, tally)
    greeting(visit.server, ClientProfile(revision, {}), host)
    for method, page in visit.pages if revision is not spoken else ():
        crossed(page, lift_result(method, page), host.lowerings[revision.name], "/result")
    lacking = FeatureSet((_SEEN_ONLY_IN_CALLS & spoken.features & ~revision.features,))
    return {
        "bridged_revision": spoken.name,
        "losses": [
            {"rule": rule.name, "loss": rule.loss.value, "count": count, "summary": rule.summary}
            for rule, count in tally.items()
        ],
        "lacks": [feature.name for feature in lacking],
    }
