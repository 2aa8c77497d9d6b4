"""Certificates and proxies."""

import datetime
import ipaddress
import os
import sys

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from dragoman import UsageError
from dragoman.http.client import Endpoint
from tests.mcp.listening import listening
from tests.support.command import dragoman

SERVE = """
import sys, uvicorn
from dragoman.mcp import Server
uvicorn.run(Server("sealed").app(), port=int(sys.argv[1]), ssl_certfile=sys.argv[2])
"""


def self_signed():
    """A key, and its certificate for loopback and for `mcp.test`."""
    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    name = x509.Name.from_rfc4514_string("CN=loopback")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    hosts = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("mcp.test")]
    address = x509.SubjectAlternativeName(hosts)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    plainly = (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return key.private_bytes(pem, *plainly) + certificate.public_bytes(pem)


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_certificate_is_verified(is_trusted, tmp_path, monkeypatch):
    (identity := tmp_path / "identity.pem").write_bytes(self_signed())
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(identity))
    with listening(sys.executable, "-c", SERVE, "{port}", identity) as server:
        url = server.url.replace("http", "https")
        done = dragoman("probe", "--server-revision=2026-07-28", url, status=0 if is_trusted else 1)
    assert b"sealed" in done.stdout if is_trusted else b"cannot be verified" in done.stderr


def test_a_proxy_needs_no_scheme_and_is_named_without_its_password(monkeypatch):
    monkeypatch.setattr(os, "environ", {"https_proxy": "me:hunter2@127.0.0.1:3128"})
    said = Endpoint("https://mcp.test/mcp").explain(OSError())
    assert "https://mcp.test through http://127.0.0.1:3128 failed" in said
    monkeypatch.setattr(os, "environ", {"https_proxy": "socks5://127.0.0.1:1080"})
    with pytest.raises(UsageError, match="HTTPS_PROXY must name"):
        Endpoint("https://mcp.test/mcp")
