"""python -m interop.provider_sdks.boto SHARED

boto3 as the judge of Bedrock's Converse, against a server on loopback: it sends our requests, reads
our responses, streams and errors, and its service model says which fields there are.
"""

import base64
import hashlib
import hmac
import json
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote
from urllib.request import Request, urlopen

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

import dragoman
from dragoman.http_errors import write_http_error
from dragoman.models.request_fields import request_fields
from dragoman.providers.bedrock import reply_fields
from dragoman.providers.bedrock.event_stream import CONTENT_TYPE
from dragoman.providers.bedrock.signing import Signer
from interop.provider_sdks.recordings import APIS, exchanges, verdict

B, REGION, SECRET = "bedrock", "eu-north-1", "dummy-secret"
MODELS = ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "us.amazon.nova-pro-v1:0")
HI = {"modelId": MODELS[0], "messages": [{"role": "user", "content": [{"text": "Hi"}]}]}
ANYTHING = dragoman.DegradePolicy.permissive()
SECTION_AT = {"messages": "message", "system": "message", "toolConfig.tools": "tool"}


class Server(BaseHTTPRequestHandler):
    """Gives `answer` to any request, and keeps the last one."""

    answer = (200, "application/json", b"{}")
    last = None

    def do_POST(self):
        Server.last = self.path, self.headers, self.rfile.read(int(self.headers["content-length"]))
        status, content_type, body = self.answer
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def obeys(value, shape):
    """boto3 checks keys and minima. This checks the patterns, maxima and enums that it skips."""
    limits = shape.metadata
    if shape.type_name == "structure" and not shape.is_document_type:
        for key, member in value.items():
            obeys(member, shape.members[key])
    elif shape.type_name == "list":
        for item in value:
            obeys(item, shape.member)
    elif shape.type_name == "string":
        assert value in limits.get("enum", [value]), f"{value!r} is no {shape.name}"
        assert len(value) <= limits.get("max", len(value)), f"{shape.name} is too long"
        assert re.fullmatch(limits.get("pattern", "(?s).*"), value), f"{value!r} is no {shape.name}"
    elif shape.type_name in ("integer", "float"):
        assert value <= limits.get("max", value), f"{shape.name} is too large"


def check_request(client, source, exchange, model):
    request = dragoman.lift(source, exchange["request"])
    out = dragoman.lower(B, request, model=model, policy=ANYTHING)
    Server.answer = (200, "application/json", b"{}")
    client.converse(**out.sdk_arguments())
    path, _, body = Server.last
    assert json.loads(body) == out.wire
    assert path == dragoman.codec_for(B).endpoints.path("generate", model)
    obeys(out.wire, client.meta.service_model.operation_model("Converse").input_shape)


def said(response):
    calls = [(call.id, call.name, call.input) for call in response.tool_calls]
    return response.text, calls, response.stop_reason, response.usage.output_tokens


def check_reply(client, source, exchange):
    """What boto3 read is rebuilt here without dragoman, and must be what the source said."""
    if "sse" in exchange:
        given = dragoman.assemble(source, exchange["sse"])
        events = dragoman.convert_stream(exchange["sse"], source=source, target=B, policy=ANYTHING)
    else:
        given = dragoman.lift_response(source, exchange["response"])
        events = dragoman.streams.to_stream(B, given, policy=ANYTHING)
    expected = dragoman.lower(B, given, policy=ANYTHING).wire
    Server.answer = (200, CONTENT_TYPE, b"".join(events))
    try:
        read = list(client.converse_stream(**HI)["stream"])
    except ClientError:
        assert "output" not in expected or given.cut
        return
    deltas = [each["contentBlockDelta"]["delta"] for each in read if "contentBlockDelta" in each]
    assert "".join(delta.get("text", "") for delta in deltas) == given.text
    assert [next(iter(each)) for each in read[-2:]] == ["messageStop", "metadata"]
    assert read[-2]["messageStop"]["stopReason"] == expected["stopReason"]
    assert read[-1]["metadata"]["usage"] == expected["usage"]

    Server.answer = (200, "application/json", json.dumps(expected).encode())
    whole = client.converse(**HI)
    assert whole.keys() - {"ResponseMetadata"} == expected.keys()
    assert said(dragoman.lift_response(B, whole)) == said(dragoman.assemble(B, read))


def check_recorded_stream(client, exchange):
    data = base64.b64decode(exchange["eventstream"])
    Server.answer = (200, CONTENT_TYPE, data)
    from_boto3 = dragoman.assemble(B, client.converse_stream(**HI)["stream"])
    assert from_boto3.content == dragoman.assemble(B, data).content


def check_errors(client):
    names = {"rate_limit": "ThrottlingException", "context_overflow": "ValidationException"}
    for kind, name in names.items():
        error = write_http_error(B, dragoman.ApiError("No.", kind))
        Server.answer = (error.status, "application/json", error.body)
        try:
            client.converse(**HI)
        except getattr(client.exceptions, name):
            continue
        raise AssertionError(f"{kind} raised nothing")


def is_signed(path, headers, body):
    """Signature Version 4, as AWS documents it."""
    found = re.fullmatch(
        r"AWS4-HMAC-SHA256 Credential=\w+/(\S+), SignedHeaders=(\S+), Signature=(\w+)",
        headers["Authorization"],
    )
    scope, names, signature = found.groups()
    lines = "".join(f"{name}:{headers[name]}\n" for name in names.split(";"))
    request = f"POST\n{quote(path)}\n\n{lines}\n{names}\n{hashlib.sha256(body).hexdigest()}"
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = f"AWS4{SECRET}".encode()
    for part in (
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
    ):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature and scope.endswith(f"/{REGION}/bedrock/aws4_request")


def check_signer(client, url):
    Server.answer = (200, "application/json", b"{}")
    client.converse(**HI)
    path, headers, body = Server.last
    assert is_signed(path, headers, body) and not is_signed(path, headers, body + b" ")
    signed = Signer().signed_headers(url + path, body, {"content-type": "application/json"})
    urlopen(Request(url + path, body, signed)).close()
    assert is_signed(*Server.last)


def unclassed(shape, section, path, listed):
    """The entries that the service model calls for, and that the table lacks."""
    if f"{path}.*" in listed[section]:
        return
    if path and path not in listed[section]:
        yield f"[{section}] {path}"
    if section == "request" and path in SECTION_AT:
        section, path = SECTION_AT[path], ""
    elif section == "message" and path.endswith("content"):
        path = ""
    shape = shape.member if shape.type_name == "list" else shape
    for value in shape.metadata.get("enum", ()):
        if f"{path}={value}" not in listed[section]:
            yield f"[{section}] {path}={value}"
    for key, member in shape.members.items() if shape.type_name == "structure" else ():
        yield from unclassed(member, section, f"{path}.{key}".lstrip("."), listed)


def check_fields(client):
    model, table = client.meta.service_model, request_fields(B)
    sections = {name: getattr(table, name) for name in ("request", "tool", "message")}
    listed = {n: f"{s.carried} {s.withheld} {s.restrictions}".split() for n, s in sections.items()}
    lacking = sorted(set(unclassed(model.shape_for("ConverseRequest"), "request", "", listed)))
    assert not lacking, lacking
    for name, fields in reply_fields.FIELDS.items():
        assert set(" ".join(fields).split()) == set(model.shape_for(name).members), name
    assert set(model.shape_for("StopReason").enum) == set(reply_fields.STOP_REASONS)
    errors = {shape.name for shape in model.operation_model("ConverseStream").error_shapes}
    assert errors <= set(reply_fields.ERROR_KINDS)


def checks(client, url, shared):
    yield "fields", check_fields, (client,)
    yield "errors", check_errors, (client,)
    yield "signer", check_signer, (client, url)
    for exchange in exchanges(f"{shared}/recorded-more", B):
        if "eventstream" in exchange:
            yield exchange["source"], check_recorded_stream, (client, exchange)
    for api in APIS:
        for number, exchange in enumerate(exchanges(f"{shared}/recorded", api)):
            if exchange["status"] == 200:
                yield exchange["source"], check_request, (client, api, exchange, MODELS[number % 2])
                yield exchange["source"], check_reply, (client, api, exchange)


def main(shared):
    os.environ.pop("AWS_BEARER_TOKEN_BEDROCK", None)
    os.environ.update(
        AWS_ACCESS_KEY_ID="DUMMY",
        AWS_SECRET_ACCESS_KEY=SECRET,
        AWS_DEFAULT_REGION=REGION,
        AWS_EC2_METADATA_DISABLED="true",
    )
    server = HTTPServer(("127.0.0.1", 0), Server)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    once = Config(retries={"total_max_attempts": 1})
    client = boto3.client("bedrock-runtime", endpoint_url=url, config=once)
    passed, failures = 0, []
    for name, check, arguments in checks(client, url, shared):
        try:
            check(*arguments)
            passed += 1
        except Exception as error:
            failures.append(f"{name}: {check.__name__}: {error!r}")
    return verdict("checks by boto3", passed, failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
