"""A bridge joined in memory to scripted ends, on a clock that the test moves."""

from dragoman.ir import json
from dragoman.mcp import metadata
from dragoman.mcp.bridge.router import Bridge
from dragoman.mcp.bridge.runtime import Options, Runtime
from dragoman.mcp.bridge.server import ServerConnection
from dragoman.mcp.revisions import REVISIONS, find
from dragoman.mcp.transports.encoding import encode_message
from tests.mcp import official

V = {"jsonrpc": "2.0"}
INFO = {"name": "peer", "version": "1"}
ASKABLE = {"sampling": {}, "elicitation": {}, "roots": {}}
OFFERS = {"tools": {"listChanged": True}, "resources": {"subscribe": True}, "logging": {}}
CACHED = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


def text(words):
    return {"content": [{"type": "text", "text": words}]}


class End:
    """`inbox` holds what has come and is still to be looked at."""

    def __init__(self, rig, revision):
        self.rig, self.revision = rig, revision
        self.stateless = find(revision, rig.options.revisions).stateless
        self.inbox, self.received, self.sent = [], [], []

    def send(self, message):
        wire = json.decode(encode_message(message, as_line=True))
        self.inbox.append(wire)
        self.received += wire if isinstance(wire, list) else [wire]

    def say(self, **message):
        self.sent.append(V | message)
        self.deliver(V | message)

    def take(self, method=None):
        message = self.inbox.pop(0)
        assert message.get("method") == method, message
        return message

    def reply(self, request, result):
        self.say(id=request["id"], result=result)

    def refuse(self, request, code, **more):
        self.say(id=request["id"], error={"code": code, "message": "no", **more})

    def notify(self, name, **params):
        self.say(method=f"notifications/{name}", params=params)


class Client(End):
    def __init__(self, rig, revision, capabilities, sharing=None):
        """`sharing` is another stateless client, whose bridge this one uses too."""
        super().__init__(rig, revision)
        self.capabilities = capabilities
        self.bridge = sharing.bridge if sharing else Bridge(rig.connection, self.send)

    def deliver(self, wire):
        self.bridge.receive(wire, self)

    def answer(self, answer):
        if answer is not None:
            self.send(answer)

    def ask(self, id, method, meta=None, **params):
        frame = {metadata.VERSION: self.revision, metadata.CAPABILITIES: self.capabilities}
        meta = (frame if self.stateless else {}) | (meta or {})
        self.say(id=id, method=method, params=params | ({"_meta": meta} if meta else {}))

    def call(self, id, **params):
        self.ask(id, "tools/call", name="t", **params)

    def greet(self):
        if self.stateless:
            self.ask("hello", "server/discover")
        else:
            hello = {"protocolVersion": self.revision, "capabilities": self.capabilities}
            self.ask("hello", "initialize", **hello, clientInfo=INFO)

    def result(self, id):
        answer = self.take()
        assert json.equal(answer["id"], id), answer
        return answer["result"]

    def error(self, id):
        answer = self.take()
        assert json.equal(answer.get("id"), id), answer
        return answer["error"]


class Server(End):
    """Also the bridge's port to it."""

    starts, reading, has_streams, has_sessions = 0, True, False, True

    def start(self):
        self.starts += 1
        self.inbox.clear()

    def has_read(self):
        return self.reading

    def keeps_session(self):
        return self.has_sessions

    def deliver(self, wire, related=None):
        self.rig.connection.receive(wire, related)

    def finish(self, request, result):
        self.reply(request, result | ({"resultType": "complete"} if self.stateless else {}))

    def welcome(self, offers=OFFERS):
        """Answer opening requests as a server of this one revision does."""
        while self.inbox and self.inbox[0].get("method") in ("server/discover", "initialize"):
            request = self.inbox.pop(0)
            if (request["method"] == "server/discover") != self.stateless:
                self.refuse(request, -32601)
            elif self.stateless:
                named = {
                    "supportedVersions": [self.revision],
                    "_meta": {metadata.SERVER_INFO: INFO},
                }
                self.reply(request, CACHED | named | {"capabilities": offers})
            else:
                self.hello = request["params"]
                named = {"protocolVersion": self.revision, "serverInfo": INFO}
                self.reply(request, named | {"capabilities": offers})


class Rig:
    def __init__(self, client, server, capabilities=ASKABLE, revisions=REVISIONS, **options):
        self.options = Options(revisions=revisions, **{"gathering_time": 0} | options)
        self.now, self.timers, self.steps, self.notes = 0, [], [], []
        self.server = Server(self, server)
        self.connection = ServerConnection(Runtime(self.options, self.later, self), self.server)
        self.client = Client(self, client, capabilities)

    def open(self, offers=OFFERS):
        """Go through both handshakes. Leaves what follows them in the inboxes."""
        self.client.greet()
        self.server.welcome(offers)
        self.greeting = self.client.result("hello")
        if not self.client.stateless:
            self.client.say(method="notifications/initialized")
        if not self.server.stateless:
            self.server.take("notifications/initialized")
        return self.client, self.server

    def step(self, step):
        self.steps.append(step.rule)

    def note(self, text):
        self.notes.append(text)

    def later(self, delay, callback):
        self.timers.append(timer := _Timer(self.now + delay, callback))
        return timer

    def wait(self, seconds):
        end = self.now + seconds
        while due := [timer for timer in self.timers if timer.callback and timer.at <= end]:
            timer = min(due, key=lambda timer: timer.at)
            self.timers.remove(timer)
            self.now = timer.at
            timer.callback()
        self.now = end

    def check(self):
        """Nothing came that the test did not look at, and all was valid for its receiver."""
        for end in (self.client, self.server):
            assert not end.inbox
            if official.SCHEMAS.is_dir() and end.revision in official.REVISIONS:
                opening = ("server/discover", "initialize")
                later = [each for each in end.received if each.get("method") not in opening]
                official.check_traffic(end.revision, later, end.sent)


class _Timer:
    def __init__(self, at, callback):
        self.at, self.callback = at, callback

    def cancel(self):
        self.callback = None
