"""Secrets that have no name, but a place: in an address, a header, or a command's arguments."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from dragoman.redaction.match import Match
from dragoman.redaction.values import is_placeholder, looks_random


class Place(NamedTuple):
    """Where one of the `cues` stands, in either case, the `pattern` is tried from its start.

    The group `secret` is masked if `accepts` takes it.
    """

    cues: tuple[bytes, ...]
    pattern: re.Pattern[bytes]
    kind: str
    accepts: Callable[[bytes], bool]

    def match_at(self, text: bytes, position: int) -> Match | None:
        found = self.pattern.match(text, position)
        if not found or is_placeholder(found["secret"]) or not self.accepts(found["secret"]):
            return None
        return Match(found.start("secret"), found.end("secret"), self.kind)


def _is_password(value: bytes) -> bool:
    return len(value) >= 4 and value not in (b"pass", b"passwd")


def _is_not_a_word(value: bytes) -> bool:
    """For places where a file or a database could stand as well."""
    return len(value) >= 6 and (re.search(rb"\d", value) is not None or looks_random(value))


def _is_generated(value: bytes) -> bool:
    return len(value) >= 16 and looks_random(value)


def _place(cues: str, pattern: bytes, kind: str, accepts: Callable[[bytes], bool]) -> Place:
    return Place(tuple(cues.encode().split(b",")), re.compile(pattern), kind, accepts)


_ARGUMENTS = rb"(?:[^\n|;&]|\n(?= )){0,300}?"
"""The rest of a command, also on the indented lines that continue it."""
_WORD = rb"""["']?(?P<secret>(?<=')[^'\n]{1,200}|[^\s"'`;<-][^\s"'`;]{0,200})"""


def _option(programs: str, option: bytes) -> Place:
    """The option by which some programs take a password."""
    names = b"|".join(programs.encode().split(b","))
    pattern = rb"(?<![a-z])(?:%b)[\w.-]*+%b %b%b" % (names, _ARGUMENTS, option, _WORD)
    return _place(programs, pattern, "password", _is_not_a_word)


PLACES = (
    # postgresql+asyncpg://app:X@host. The password may hold an `@` itself.
    _place(
        "://",
        rb"""://[^\s:/"'`]{0,80}:(?P<secret>(?!\d+[/?,])[^\s"'`]{1,200}?)@(?=[\w\[$/{][^\s@/"']*(?:[\s/"']|\Z))""",
        "password",
        _is_password,
    ),
    _place("://", rb"://(?P<secret>[\w-]{16,200})(?::[\w-]{0,20})?@", "secret", _is_generated),
    # The addresses of webhooks, bots and blockchain nodes end in their credential.
    _place(
        "hook,api.telegram.org,.infura.io,.alchemy.com,.quiknode.pro,hc-ping.com",
        rb"""(?i)(?:hooks?(?:b2)?(?=[./])|[a-z.-]+\.(?:org|io|com|pro))[\w./@-]{0,200}/(?:bot\d+:)?"""
        rb"""(?P<secret>[\w-]{16,200})(?=[\s"'`?),/]|\Z)""",
        "webhook",
        _is_generated,
    ),
    _place(
        "sig=,signature=,code=,key=,hmac=",
        rb"(?i)(?<=[?&;-])(?:sig|signature|code|key|hmac)=(?P<secret>[\w%+/=.~-]{16,2000})",
        "secret",
        _is_generated,
    ),
    _place(
        "cookie",
        rb"""(?i)cookies?["']?[: ] ?[^\n]{0,400}?(?:sess|sid|jwt|remember)[\w.-]{0,20}="""
        rb"(?P<secret>[\w.~+/=%:-]{16,4000})",
        "cookie",
        _is_generated,
    ),
    _place(
        "identified ",
        rb"""(?:IDENTIFIED|(?<=['"] )identified) (?i:(?:with \w+ )?by (?:password )?)"""
        rb"""["'](?P<secret>[^"'\n]{1,200})["']""",
        "password",
        _is_password,
    ),
    # A line of .pgpass
    _place(
        ":5432:",
        rb""":5432:[\w*-]{1,64}:[\w*.@-]{1,64}:(?P<secret>[^\s"]{1,200})""",
        "password",
        _is_password,
    ),
    # Oracle's user/X@host
    _place(
        "sqlplus,oracle:thin:",
        rb"""(?:sqlplus (?:-\w+ )*|oracle:thin:)\w+/(?P<secret>[^\s@"']{1,200})""",
        "password",
        _is_password,
    ),
    # auth=("me", "X") and smtp.login("me", "X")
    _place(
        "auth,login(,credentials(",
        rb"""(?i)(?:auth ?=? ?|login|credentials)\((?:[\w.]+|["'][^"'\n]{1,80}["']), ?["']"""
        rb"""(?P<secret>[^"'\n]{1,200})["']""",
        "password",
        _is_not_a_word,
    ),
    # echo X | docker login --password-stdin
    _place(
        "echo ,printf ",
        rb"""\w+ (?:-n |'%s' )?["']?(?:\w+:)?(?P<secret>[^\s"'|]{1,2000})["']? ?\|[^\n|]{0,200}?"""
        rb"(?:-stdin|--with-token|chpasswd|sudo -S|secret (?:create|put|set))",
        "password",
        _is_not_a_word,
    ),
    _place(
        "htpasswd ,rabbitmqctl ",
        rb"(?:htpasswd -\w*b\w* (?:[\w/.-]*[/.]\S* )?"
        rb"|rabbitmqctl (?:add_user|change_password) )\S+ " + _WORD,
        "password",
        _is_not_a_word,
    ),
    _option("login,mongo,cqlsh,twine,sshpass,snowsql", rb"-p[ =]?(?!\d+\b)"),
    _option("mysql,mariadb,7z", rb"-p"),
    _option("redis-cli,valkey-cli", rb"-a "),
    _option("sqlcmd,isql,bcp,mosquitto_,ipmitool,zip", rb"-P ?"),
    _option("ldap", rb"-w "),
    _option("curl", rb"""(?:-[uU] ?|--(?:proxy-)?user[ =])(?=\S{0,200}:)"""),
    _option("smbclient", rb"""-U ?["']?[^\s%]{1,80}%"""),
)

_GO_ADDRESS = re.compile(rb"""[\s"'`=]\w+:(?P<secret>[^\s"'`]{4,200})\Z""")
GO_ADDRESS_CUES = (b"@tcp(", b"@unix(")


def go_address_at(text: bytes, position: int) -> Match | None:
    """Go's drivers take `user:X@tcp(host)/database`, where the cue comes after the password."""
    found = _GO_ADDRESS.search(text, max(position - 300, 0), position)
    if not found or is_placeholder(found["secret"]):
        return None
    return Match(found.start("secret"), found.end("secret"), "password")
