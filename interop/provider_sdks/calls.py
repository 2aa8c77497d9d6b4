"""python -m interop.provider_sdks.calls RECORDINGS TARGET

Hands each request that converts to TARGET to its SDK's call, through `sdk_arguments`, and checks
that a server on loopback receives the body that dragoman wrote.
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import dragoman
from interop.provider_sdks.recordings import APIS, exchanges, verdict

EVERY = 4
"""An SDK's call is slow, so only one request in this many is sent."""


class Recorder(BaseHTTPRequestHandler):
    """Keeps the last body, and answers with an error, which every SDK can read."""

    body = None

    def do_POST(self):
        Recorder.body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_error(400)

    def log_message(self, *_):
        pass


def sdk_call(api, url):
    """The model to name, the SDK's call, and the error that it raises for the server's answer."""
    if api == "anthropic":
        import anthropic

        client = anthropic.Anthropic(base_url=url, api_key="dummy")
        return "claude-haiku-4-5", client.messages.create, anthropic.BadRequestError
    if api == "gemini":
        from google import genai

        client = genai.Client(api_key="dummy", http_options={"base_url": url})
        call = lambda **arguments: client.models.generate_content(**arguments)  # noqa: E731
        return "gemini-3.8-flash", call, genai.errors.ClientError
    import openai

    client = openai.OpenAI(base_url=url, api_key="dummy")
    if api == "openai-chat":
        return "deepseek-v4-pro", client.chat.completions.create, openai.BadRequestError
    return "gpt-5.5", client.responses.create, openai.BadRequestError


def meaning(api, body):
    """Google's SDK respells keys and Base64, so its bodies are compared through another API."""
    if api != "gemini":
        return body
    anything = dragoman.DegradePolicy.permissive()
    request = dragoman.lift_request(api, body)
    return dragoman.lower("openai-responses", request, policy=anything).wire


def main(folder, target):
    server = HTTPServer(("127.0.0.1", 0), Recorder)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    model, call, refusal = sdk_call(target, f"http://127.0.0.1:{server.server_port}")
    passed, failures = 0, []
    for source in (api for api in APIS if api != target):
        for exchange in [each for each in exchanges(folder, source) if each["status"] == 200][
            ::EVERY
        ]:
            try:
                out = dragoman.lower(
                    target, dragoman.lift(source, exchange["request"]), model=model
                )
                call(**out.sdk_arguments())
            except dragoman.LowerError:
                continue
            except refusal:
                if meaning(target, Recorder.body) == meaning(target, out.wire):
                    passed += 1
                else:
                    failures.append(f"{exchange['source']}: the SDK sent another body")
            except (TypeError, ValueError) as error:
                failures.append(f"{exchange['source']}: {error}")
    return verdict(f"calls to {target}", passed, failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
