"""python -m interop.provider_sdks.replay RECORDINGS TARGET

A local server plays each recorded stream to its own SDK, and its translation to TARGET's. Both
SDKs must rebuild the same text, reasoning, calls, stop reason and usage.
"""

import json
import sys
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple

from dragoman.streams import assemble, convert_stream
from interop.provider_sdks.recordings import APIS, exchanges, verdict

HELLO = [{"role": "user", "content": "Hello"}]
STOPS = {
    **dict.fromkeys(("end_turn", "stop_sequence", "stop", "completed", "STOP"), "done"),
    **dict.fromkeys(("tool_use", "tool_calls"), "done"),
    **dict.fromkeys(("max_tokens", "length", "incomplete", "MAX_TOKENS"), "out of room"),
}
"""Two APIs tell a reply with calls by the calls alone, so the reason need not."""


class Player(BaseHTTPRequestHandler):
    events = ()

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.writelines(Player.events)

    def log_message(self, *_):
        pass


@cache
def client(vendor):
    server = HTTPServer(("127.0.0.1", 0), Player)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    if vendor == "google":
        from google import genai

        return genai.Client(api_key="dummy", http_options={"base_url": url})
    if vendor == "anthropic":
        from anthropic import Anthropic as Client
    else:
        from openai import OpenAI as Client
    return Client(api_key="dummy", base_url=url, max_retries=0)


class Reply(NamedTuple):
    """What an SDK has found. `input_tokens` includes `cached_tokens`."""

    text: str
    reasoning: str
    calls: list
    stop: str
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0


def read_anthropic(reply):
    calls = [(block.name, block.input) for block in reply.content if block.type == "tool_use"]
    assert (reply.stop_reason == "tool_use") == bool(calls)
    usage = reply.usage
    cached = usage.cache_read_input_tokens or 0
    given = usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0)
    text = "".join(block.text for block in reply.content if block.type == "text")
    reasoning = "".join(block.thinking for block in reply.content if block.type == "thinking")
    return Reply(
        text, reasoning, calls, STOPS[reply.stop_reason], given, cached, usage.output_tokens
    )


def read_chat(reply, usage=None):
    message, usage = reply.choices[0].message, usage or reply.usage
    functions = [call.function for call in message.tool_calls or ()]
    calls = [(function.name, json.loads(function.arguments or "{}")) for function in functions]
    counts = ()
    if usage:
        cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
        counts = (usage.prompt_tokens, cached or 0, usage.completion_tokens)
    reasoning, stop = (
        getattr(message, "reasoning_content", ""),
        STOPS[reply.choices[0].finish_reason],
    )
    return Reply(message.content or "", reasoning, calls, stop, *counts)


def read_responses(reply):
    functions = [item for item in reply.output if item.type == "function_call"]
    calls = [(function.name, json.loads(function.arguments)) for function in functions]
    thoughts = [item for item in reply.output if item.type == "reasoning"]
    reasoning = "".join(part.text for item in thoughts for part in item.summary)
    counts = ()
    if usage := reply.usage:
        counts = (usage.input_tokens, usage.input_tokens_details.cached_tokens, usage.output_tokens)
    return Reply(reply.output_text, reasoning, calls, STOPS[reply.status], *counts)


def read_gemini(*chunks):
    parts = [part for chunk in chunks for part in chunk.parts or ()]
    calls = [(p.function_call.name, p.function_call.args) for p in parts if p.function_call]
    counts = ()
    if usage := chunks[-1].usage_metadata:
        given = usage.prompt_token_count + (usage.tool_use_prompt_token_count or 0)
        made = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
        assert given + made == usage.total_token_count
        counts = (given, usage.cached_content_token_count or 0, made)
    text = "".join(part.text or "" for part in parts if not part.thought)
    reasoning = "".join(part.text or "" for part in parts if part.thought)
    return Reply(
        text, reasoning, calls, STOPS[chunks[-1].candidates[0].finish_reason.value], *counts
    )


READ_WHOLE = dict(zip(APIS, (read_anthropic, read_chat, read_responses, read_gemini), strict=True))


def anthropic():
    with client("anthropic").messages.stream(model="m", max_tokens=9, messages=HELLO) as stream:
        return read_anthropic(stream.get_final_message())


def chat():
    with client("openai").chat.completions.stream(model="m", messages=HELLO) as stream:
        # The snapshot forgets its usage if a chunk follows, as one on moderation does.
        usages = [e.chunk.usage for e in stream if e.type == "chunk" and e.chunk.usage]
        return read_chat(stream.current_completion_snapshot, *usages[-1:])


def responses():
    text = ""
    with client("openai").responses.stream(model="m", input="Hello") as stream:
        for event in stream:
            text += event.delta if event.type == "response.output_text.delta" else ""
    assert text == event.response.output_text
    return read_responses(event.response)


def gemini():
    chunks = list(client("google").models.generate_content_stream(model="m", contents="Hello"))
    assert assemble("gemini", chunks).stop_reason, "the SDK's own objects are a stream too"
    return read_gemini(*chunks)


def rebuilt(api, events):
    Player.events = events
    return dict(zip(APIS, (anthropic, chat, responses, gemini), strict=True))[api]()


def stream_of(exchange):
    """Gemini's SDK asks for events, so a stream recorded as an array is played as those."""
    if isinstance(chunks := exchange.get("response"), list):
        return b"".join(b"data: %b\r\n\r\n" % json.dumps(chunk).encode() for chunk in chunks)
    return exchange.get("sse", "").encode()


def raises_when_cut(source, target, data):
    cut = convert_stream(data[: len(data) // 2], source=source, target=target)
    try:
        rebuilt(target, list(cut))
    except Exception as error:  # Each SDK has error classes of its own.
        return "broke off" in str(error)
    return False


def without_blanks(reply):
    """The parts of a summary are joined with a blank line."""
    return reply._replace(reasoning="".join(reply.reasoning.split()))


def main(folder, target):
    passed, failures = 0, []
    for source in (api for api in APIS if api != target):
        streams = [(e["source"], data) for e in exchanges(folder, source) if (data := stream_of(e))]
        for name, data in streams:
            expected = rebuilt(source, [data])
            got = rebuilt(target, list(convert_stream(data, source=source, target=target)))
            if without_blanks(got) == without_blanks(expected):
                passed += 1
            else:
                failures.append(f"{name}: {got[2:]} is not {expected[2:]}")
        if not raises_when_cut(source, target, streams[0][1]):
            failures.append(f"a cut {source} stream passed for whole")
    return verdict(f"streams to {target}", passed, failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
