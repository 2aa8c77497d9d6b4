import asyncio

run = asyncio.to_thread
