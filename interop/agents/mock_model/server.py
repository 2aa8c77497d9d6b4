"""The mock's HTTP server: it judges each request, then plays the next step of its script."""

import contextlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from interop.agents.mock_model import anthropic, chat, gemini, responses, tokens
from interop.agents.mock_model.exchange import Refusal, Request, conversation, offers_tools

_APIS = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
    ":generateContent": gemini,
}
_NOT_MOCKED = {"error": {"message": "not mocked"}}


def api_at(path):
    """The module of the API that a path belongs to, or None."""
    return next((api for suffix, api in _APIS.items() if path.endswith(suffix)), None)


class Mock:
    """with Mock(script) as mock: point a program at `mock.url`, then read `mock.requests`.

    Leaving the block fails unless the rules that requests broke are exactly those in `refuses`.
    `window` replaces every model's limit on input tokens. With `key`, a request must carry it.
    `is_side` tells a side request by its body; by default, it is one that offers no tools.
    """

    def __init__(self, script=(), *, refuses=(), window=None, key=None, is_side=None):
        self.steps = list(script)
        self.requests = []
        """Each request's `path`, `headers`, `body`, `side`, and the rule that `refused` it."""
        self.refusals = []
        self.holding = threading.Event()
        """Set once a stream has reached its step's `hold_after`."""
        self.hung_up = threading.Event()
        """Set once a client has left before its reply was sent in full."""
        self._released = threading.Event()
        self._expected, self._window, self._key = set(refuses), window, key
        self._is_side = is_side or (lambda body: not offers_tools(body))
        self._call_ids = set()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, exception_type, exception, traceback):
        self.release()
        self._server.shutdown()
        self._server.server_close()
        broken = {refusal.rule for refusal in self.refusals}
        if broken != self._expected:
            told = {refusal.rule: refusal.body for refusal in self.refusals}
            problem = f"the mock was to refuse {sorted(self._expected)}, and refused {told}"
            if exception is None:
                raise AssertionError(problem)
            exception.add_note(problem)

    def release(self):
        """Let every held stream go on."""
        self._released.set()

    def answer(self, handler, path, data):
        api = api_at(path)
        body = json.loads(data or b"{}")
        if path.endswith(("/count_tokens", ":countTokens")):
            total = tokens.count(body)
            handler.send_json(200, {"input_tokens": total, "totalTokens": total})
            return
        if api is None:
            handler.send_json(404, _NOT_MOCKED)
            return
        in_path = re.search(r"/models/(.+):", path)
        model = in_path[1] if in_path else body.get("model", "")
        is_streamed = bool(body.get("stream")) or path.endswith(":streamGenerateContent")
        request = Request(body, model, is_streamed, len(data), self._window, self._call_ids)
        headers = {name.lower(): value for name, value in handler.headers.items()}
        refusal, side = self._judge(api, request, headers), self._is_side(body)
        record = {"path": path, "headers": headers, "side": side, "body": body}
        with self._lock:
            self.requests.append(record | {"refused": refusal and refusal.rule})
            if refusal:
                self.refusals.append(refusal)
            else:
                step = self._take_step(body, side)
        if refusal := refusal or _scripted_failure(api, request, step):
            handler.send_json(refusal.status, refusal.body, refusal.headers)
        else:
            self._play(handler, api, request, step)

    def _judge(self, api, request, headers):
        """The first rule that a request breaks, or None."""
        offered = [
            headers.get(name, "") for name in ("x-api-key", "x-goog-api-key", "authorization")
        ]
        if self._key and self._key not in (value.removeprefix("Bearer ") for value in offered):
            return api.failure("bad-key", request)
        try:
            return next(api.refusals(request), None)
        except (KeyError, TypeError, AttributeError) as error:
            # The rules take each required field for granted.
            message = f"A field is missing or of the wrong type: {error!r}"
            details = {"type": "invalid_request_error", "message": message}
            return Refusal("malformed", 400, {"type": "error", "error": details})

    def _take_step(self, body, side):
        text = json.dumps(conversation(body), ensure_ascii=False)
        for step in self.steps:
            if step.get("side", False) == side and step.get("when", "") in text:
                self.steps.remove(step)
                return step
        return {}

    def _play(self, handler, api, request, step):
        if "meanwhile" in step:
            step["meanwhile"]()
        blocks = [
            {"id": api.call_id(request)} | block if "call" in block else block
            for block in step.get("blocks", [{"text": "ok"}])
        ]
        self._call_ids.update(block["id"] for block in blocks if "call" in block)
        reply = api.reply(request, blocks, step.get("input_tokens", 100), step.get("truncated"))
        if request.is_streamed:
            handler.start_stream()
            for count, event in enumerate(reply.events):
                if not self._goes_on(step, {count}):
                    if count == step.get("fail_after"):
                        handler.send_chunk(api.error_event(request))
                        handler.send_chunk("")
                    return
                handler.send_chunk(event)
            handler.send_chunk("")
        elif self._goes_on(step, range(len(reply.events))):
            handler.send_json(200, reply.whole)
        elif "fail_after" in step:
            refusal = api.failure("overloaded", request)
            handler.send_json(refusal.status, refusal.body)

    def _goes_on(self, step, counts):
        """Do what the step asks at any of these counts of events. False if the reply ends here."""
        time.sleep(step.get("pause", 0))
        if step.get("hold_after") in counts:
            self.holding.set()
            self._released.wait()
        return step.get("break_after") not in counts and step.get("fail_after") not in counts


def _scripted_failure(api, request, step):
    if "error" in step:
        return Refusal("scripted", 400, {"type": "error", "error": step["error"]})
    return api.failure(step["fail"], request) if "fail" in step else None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        self._is_answered = False
        try:
            self.server.mock.answer(self, urlsplit(self.path).path, self._read_body())
        except ConnectionError:
            self.server.mock.hung_up.set()
        # A stream that lacks its last chunk reads as broken only once the connection closes.
        self.close_connection |= not self._is_answered

    def do_GET(self):
        self.send_json(404, _NOT_MOCKED)

    do_HEAD = do_GET

    def _read_body(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def send_json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        framing = {"content-type": "application/json", "content-length": len(data)}
        self._send_head(status, framing | (headers or {}))
        if self.command != "HEAD":
            self.wfile.write(data)
        self._is_answered = True

    def start_stream(self):
        self._send_head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})

    def send_chunk(self, text):
        """An empty chunk ends the stream."""
        data = text.encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self._is_answered = not data

    def _send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass
