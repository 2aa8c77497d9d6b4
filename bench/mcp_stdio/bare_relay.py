"""bare_relay.py [--listen PORT] (URL | COMMAND...): the least that a bridge in Python can do.

On the same libraries as dragoman, it decodes each message, gives a request an id of its own, and
encodes it again. It checks nothing, translates nothing, and survives no fault.
"""

import asyncio
import os
import subprocess
import sys
from itertools import count

import uvloop
from msgspec.json import Decoder, Encoder

decode, encoder = Decoder().decode, Encoder()
ids, waiting, servers = count(1), {}, []


def read_messages(fd, on_messages):
    parts = []

    def read():
        parts.append(chunk := os.read(fd, 1 << 16) or os._exit(0))
        if b"\n" in chunk:
            *lines, rest = b"".join(parts).split(b"\n")
            parts[:] = [rest] if rest else []
            on_messages([decode(line) for line in lines])

    asyncio.get_running_loop().add_reader(fd, read)


def write_messages(fd, messages):
    data = memoryview(encoder.encode_lines(messages))
    while data:
        data = data[os.write(fd, data) :]


def start(command, on_answers):
    """Gives the descriptor of the server's input."""
    servers.append(
        server := subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    )
    read_messages(server.stdout.fileno(), on_answers)
    return server.stdin.fileno()


def with_own_id(message, reply_to=None):
    if "id" in message:
        waiting[own := next(ids)] = message["id"], reply_to
        message["id"] = own
    return message


def with_clients_id(answer):
    answer["id"], reply_to = waiting.pop(answer["id"])
    if reply_to is not None:
        reply_to.set_result(answer)
    return answer


async def stdio_to_stdio(command):
    server = start(command, lambda answers: write_messages(1, list(map(with_clients_id, answers))))
    read_messages(0, lambda messages: write_messages(server, list(map(with_own_id, messages))))
    await asyncio.Future()


async def http_to_stdio(port, command):
    import uvicorn

    server = start(command, lambda answers: list(map(with_clients_id, answers)))

    async def app(scope, receive, send):
        message, answered = decode((await receive())["body"]), asyncio.Future()
        write_messages(server, [with_own_id(message, answered)])
        body = encoder.encode(await answered) if "id" in message else b""
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        opening = {
            "type": "http.response.start",
            "status": 200 if body else 202,
            "headers": headers,
        }
        await send(opening)
        await send({"type": "http.response.body", "body": body})

    quiet = {"log_config": None, "access_log": False, "proxy_headers": False}
    await uvicorn.Server(uvicorn.Config(app, port=int(port), lifespan="off", **quiet)).serve()


async def stdio_to_http(url):
    import aiohttp

    async def post(message):
        async with session.post(url, data=encoder.encode(message)) as response:
            if body := await response.read():
                write_messages(1, [decode(body)])

    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as tasks:
        read_messages(0, lambda messages: [tasks.create_task(post(each)) for each in messages])
        await asyncio.Future()


if sys.argv[1] == "--listen":
    uvloop.run(http_to_stdio(sys.argv[2], sys.argv[3:]))
elif sys.argv[1].startswith("http://"):
    uvloop.run(stdio_to_http(sys.argv[1]))
else:
    uvloop.run(stdio_to_stdio(sys.argv[1:]))
