"""HTTP as every server and client of this package uses it. Nothing here knows a protocol above it.

`sse`, `asgi` and `access` need only the standard library. `listener` imports uvicorn and `client`
imports aiohttp, so import those two only where they are used.
"""
