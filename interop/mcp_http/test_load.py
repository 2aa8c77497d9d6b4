"""A crowd on one bridge. All use the same ids, and each call has a word that no other has."""

import asyncio
import os
import random
import signal
import sys
from collections import Counter
from pathlib import Path

import aiohttp
import pytest

from tests.mcp import visitors
from tests.mcp.listening import listening
from tests.mcp.visitors import PREFIX, InSession, OnOldStream, Stateless, events_in, text_of

SERVER = Path(visitors.__file__).with_name("crowd_server.py")
MIX = {"echo": 70, "progress": 12, "log": 8, "ask": 9, "disconnect": 1}
SESSION_REVISIONS = ("2025-06-18", "2025-11-25")
SECONDS_AT_MOST = 600


def visitor_for(number, http, url):
    if number % 4 == 0:
        return InSession(http, url, SESSION_REVISIONS[number // 4 % 2])
    if number % 8 == 1:
        return OnOldStream(http, url, "2025-06-18")
    return Stateless(http, url, {} if number % 8 == 2 else visitors.ASKABLE)


def words_in(heard):
    return [each["params"].get("message") or each["params"].get("data") for each in heard]


async def disconnect(visitor, word):
    """Hang up in mid-call. A session gets the answer by resuming, and a stateless client none."""
    async with visitor.post(visitor.tool("echo", word, 0.05, progressToken=1)) as response:
        if response.content_type == "application/json":
            return await response.json()
        last_id, _ = await anext(events_in(response))
        response.close()
    if isinstance(visitor, Stateless):
        return None
    async with visitor.resume(last_id) as response:
        return await visitor.answer_in(response)


async def use(visitor, kind, word):
    """The answer, and how many messages must have come beside it, if that is known."""
    if kind == "disconnect" and not isinstance(visitor, OnOldStream):
        return await disconnect(visitor, word), None
    if kind == "progress":
        return await visitor.call("echo", word, progressToken=1), 1
    if kind == "log":
        level = {PREFIX + "logLevel": "info"} if isinstance(visitor, Stateless) else {}
        return await visitor.call("log", word, **level), 1
    if kind == "ask" and visitor.capabilities:
        return await visitor.call("ask", word), 1
    return await visitor.call("echo", word), 0


class Crowd:
    def __init__(self, bridge, clients, calls):
        self.bridge, self.clients, self.calls = bridge, clients, calls
        self.outcomes, self.megabytes = Counter(), []

    async def run(self):
        connector = aiohttp.TCPConnector(limit=0)
        async with (
            asyncio.timeout(SECONDS_AT_MOST),
            aiohttp.ClientSession(connector=connector) as http,
        ):
            crowd = [visitor_for(number, http, self.bridge.url) for number in range(self.clients)]
            await asyncio.gather(*(visitor.open() for visitor in crowd))
            await asyncio.gather(*map(self._visit, range(self.clients), crowd))

    async def _visit(self, number, visitor):
        kinds = random.Random(number).choices([*MIX], MIX.values(), k=self.calls // self.clients)
        for at, kind in enumerate(kinds):
            word, visitor.heard = f"{number}-{at}", []
            answer, beside = await use(visitor, kind, word)
            heard = [each for each in visitor.heard if each["method"] != "notifications/cancelled"]
            assert set(words_in(heard)) <= {word}
            if answer is None:
                self._count("hung up")
            elif "error" in answer:
                assert "the server" in answer["error"]["message"], answer
                self._count("failed with the server")
            else:
                assert (answer["id"], text_of(answer)) == (1, word)
                assert beside in (None, len(heard)), (kind, heard)
                self._count("answered")

    def _count(self, outcome):
        self.outcomes[outcome] += 1
        if self.outcomes.total() % (self.calls // 10) == 0:
            self.megabytes.append(round(self.bridge.megabytes(), 1))
        if self.outcomes.total() == self.calls // 2:
            self.killed = self.bridge.children(SERVER.name)
            for child in self.killed:
                os.kill(child, signal.SIGKILL)


@pytest.mark.parametrize(
    ("clients", "calls"), [(40, 4000), pytest.param(200, 100_000, marks=pytest.mark.slow)]
)
def test_a_crowd_gets_just_its_own_answers(clients, calls, tmp_path):
    server = [sys.executable, "-S", SERVER, tmp_path / "ledger"]
    with listening(
        sys.executable, "-m", "dragoman", "bridge", "--listen", "{port}", "--", *server
    ) as bridge:
        crowd = Crowd(bridge, clients, calls)
        asyncio.run(crowd.run())
        running = len(bridge.children(SERVER.name))
        assert "Traceback" not in bridge.said()
    print(f"\n{dict(crowd.outcomes)}; {len(crowd.killed)} servers killed, {running} at the end")
    print(f"resident MB after each tenth: {crowd.megabytes}")

    assert crowd.outcomes.total() == calls
    assert 0 < crowd.outcomes["failed with the server"] <= 2 * clients
    assert max(Counter((tmp_path / "ledger").read_text().split()).values()) == 1
    assert running <= clients * 3 // 8 + 16
    assert crowd.megabytes[-1] <= crowd.megabytes[6] * 1.05
