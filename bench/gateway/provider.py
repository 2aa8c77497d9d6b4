"""python -m bench.gateway.provider PORT SECONDS

A Chat provider that streams one reply to every request, with that many seconds between events.
"""

import asyncio
import sys

from aiohttp import web

from bench.providers.replies import stream

EVENTS = stream("openai-chat", 200)


async def answer(request):
    await request.read()
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    pause = float(sys.argv[2])
    for chunk in EVENTS if pause else [b"".join(EVENTS)]:
        await response.write(chunk)
        await asyncio.sleep(pause)
    return response


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None, shutdown_timeout=0.1)
