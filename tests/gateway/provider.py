"""A provider on loopback that plays a script, and a gateway in front of it."""

import asyncio
import json
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp
from aiohttp import web

import dragoman
from dragoman.gateway.app import Gateway
from dragoman.gateway.log import Log
from dragoman.gateway.routes import Config, make_routes
from dragoman.http.access import Access
from dragoman.http.listener import listen
from dragoman.streams import to_stream

TOKEN, KEY = "the-clients-token", "the-providers-key"
PATHS = {
    "anthropic": "/v1/messages",
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "gemini": "/v1beta/models/any:generateContent",
}
MODELS = {
    "anthropic": "anthropic/claude-opus-5-6",
    "openai-chat": "deepseek/deepseek-v4-pro",
    "openai-responses": "openai/gpt-5.5",
    "gemini": "gemini/gemini-3.8-flash",
    "bedrock": "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
}
HELLO = dragoman.UserMessage((dragoman.TextContent("A private question"),))


def reply(*blocks, stop="completed"):
    message = dragoman.AssistantMessage(blocks or (dragoman.TextContent("A private answer"),))
    usage = dragoman.Usage(10, 5, cache_read_tokens=90)
    return dragoman.Response((dragoman.Choice((message,), stop),), id="r1", usage=usage)


def answers(api, response):
    """A step that gives the response as `api` would, in the form that the request asks for."""

    async def step(request, body):
        if not (body.get("stream") or "stream" in request.path):
            return web.json_response(dragoman.lower(api, response, model="m").wire)
        events = b"".join(to_stream(api, response, model="m"))
        return web.Response(body=events, content_type="text/event-stream")

    return step


def fails(status, error, **headers):
    async def step(request, body):
        return web.json_response({"error": error}, status=status, headers=headers)

    return step


def streams(*pieces):
    """A step that writes each piece of bytes, and awaits each function with the request."""

    async def step(request, body):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        for piece in pieces:
            await (piece(request) if callable(piece) else response.write(piece))
        return response

    return step


async def die(request):
    request.transport.close()


async def hang(request):
    await asyncio.Event().wait()


class Received(NamedTuple):
    path: str
    headers: dict
    body: dict


class Setup:
    """`received` has the provider's requests, and `lines` the gateway's log."""

    def __init__(self, steps):
        self.steps, self.received, self.lines = list(steps), [], []
        self.open_requests = 0

    async def handle(self, request):
        body = await request.json()
        self.received.append(Received(request.path_qs, request.headers, body))
        step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
        self.open_requests += 1
        try:
            return await step(request, body)
        finally:
            self.open_requests -= 1

    def post(self, api, *, stream=False, messages=(HELLO,), body=None, headers=None):
        path = PATHS[api]
        body = body or dragoman.lower(api, list(messages), model="any").wire
        if stream and api == "gemini":
            path = path.replace("generateContent", "streamGenerateContent?alt=sse")
        elif stream:
            body = body | {"stream": True}
        return self.session.post(path, json=body, headers=headers or {"x-api-key": TOKEN})

    async def ask(self, api, **options):
        """The HTTP response, and the reply that it holds."""
        async with self.post(api, **options) as response:
            data = await response.read()
        if response.content_type == "text/event-stream":
            return response, dragoman.assemble(api, data)
        return response, dragoman.lift_response(api, json.loads(data))


@asynccontextmanager
async def gateway(models, *steps, config=None, limits=None):
    """Every provider is the scripted one. Its last step answers all further requests."""
    setup, app = Setup(steps), web.Application()
    app.router.add_post("/{path:.*}", setup.handle)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=512).start()
    address = f"http://127.0.0.1:{runner.addresses[0][1]}"
    routes = make_routes(models, None, config or Config())
    for upstream in routes.upstreams:
        upstream.server = type(upstream.server)(address)
    loop = asyncio.get_running_loop()
    url, stop = loop.create_future(), loop.create_future()
    served = Gateway(routes, Access(TOKEN), Log(setup.lines.append), limits=limits)
    serving = asyncio.create_task(listen(served, "127.0.0.1", 0, url.set_result, stop))
    try:
        connector = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(await url, connector=connector) as setup.session:
            yield setup
    finally:
        stop.set_result(None)
        await serving
        await runner.cleanup()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)
