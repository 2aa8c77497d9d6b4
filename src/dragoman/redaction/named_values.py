"""Secrets that follow a telling name, in settings, code, SQL, markup, commands or prose.

The name says how likely a secret is (`names`), the layout how surely the next value belongs to
that name, and the value whether it could be a credential (`values`).
"""

from __future__ import annotations

import re

from dragoman.redaction.match import Match
from dragoman.redaction.names import Certainty, Meaning, meaning_of
from dragoman.redaction.values import is_placeholder, looks_random, without_technical_terms

_LONGEST_NAME = 80
_NAME_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_REST_OF_NAME = re.compile(rb"[\w-]{0,80}+")
_KEY_IN_PROSE = re.compile(rb"(?i)\b(?:api|access|secret|private|licen[cs]e|signing|master) \Z")
_SOMEONES_KEY = re.compile(rb"(?i)\b(?:my|our|new) \Z")

_LAYOUT = re.compile(
    rb"""(?x)
    (?: (?P<assigned>
          # `name: X` with `value: Y` beside or below it, perhaps after a line number
          ["']? (?: [,;] | \ \{ )?
            (?: \ *\n \ * (?:type|description|sensitive) \b [^\n]{0,200}+ ){0,3}
            (?: \ *\n [^\n]{0,40}? | \ * ) (?: -- | android: )? ["']?
            (?i: (?:parameter|default)?value | default | content | body | secret-string )
            ["']? (?: \ *[:=]\ * | \ +(?=["']) )
          # <name>X</name> and <key>name</key><string>X</string>
        | (?: </\w+> \s{0,40} <(?:string|value) | " )? > (?= [^<\s]{1,200} </ )
          # name = X, "name": X, env["name"] = X, name: str = X, **name:** X, ${name:-X}
        | ["'`]? [\]}]? \** (?: \[\d*\] | :\ ?[\w&'\[\]<>|?. ]{2,30}?(?=\ *=[^=>]) | \ string )?
            \ *+ (?: => | := | :- | \?= | <- | :(?!:) | =(?!=) ) (?:\*\*)? \ *+
            (?! [|>(]?[-+]?\ *\n )
        )
    | (?P<nearby>
          # on the next line, as YAML and formatted code have long values
          ["']? \ *[:=]\ * [|>(]?[-+]? \ *\n (?: \ *\d+(?:\xe2\x86\x92|\ ) )? [-+]? \ *+
          # an argument, a default, or a comparison
        | ["']? [)\]]? \ * (?: , | \( | \|\| | \?\? | or | [=!]==? ) \s{0,40} (?=b?["'`])
          # the next cell of a table, or the next word
        | ["'`]? \** \ ++ (?: (?: \| | is | was | to | \\\n
                               | (?:for|of|on) (?:\ \S{1,30}+){1,4}? \ is ) :? \ ++ )?
        )
    )
    (?P<wrapper> (?:new\ )? [\w.:]{1,40} \( (?=b?["']) | \[ (?=["']) )?
    (?: [bruN@]? (?P<quote>["'`]) (?P=quote){0,2} )?
    (?: (?i: bearer | basic | token | bot | apikey ) \  )?
    """
)
_QUOTED = {
    quote: re.compile(rb"[^\n%b]{1,4096}+(?=%b)" % (quote, quote)) for quote in (b'"', b"'", b"`")
}
_BARE = re.compile(rb"""[^\s"'`\\]{1,4096}+""")
_HUGE_WORD = re.compile(rb"[\w+/=.-]{4096,}+")
"""Too long to be judged, and to be anything but data."""
_NEXT_SETTING = re.compile(rb"[&;,](?:[\w.-]+[=:]|\Z|[A-Z][a-z]+\Z)|</|&&|\|\||\)?\]\(")
_WORDS_TO_END_OF_LINE = re.compile(rb"""[A-Za-z\d]++(?: [A-Za-z\d]++){1,7}(?=["\n]|\Z)""")
_EXPRESSION = re.compile(rb"[!&*(@]*[A-Za-z_][\w$]*(?:[(\[<]|\??\.[A-Za-z_]|::|->)")
_SIGN_OF_CODE = re.compile(rb"[(){}\[\]|]|\?\?|\w,\w")
_VARIABLE = re.compile(rb"[A-Za-z_]+\d?[A-Za-z_]*")
_SENTENCE = re.compile(
    rb"^[A-Z][a-z]+ |[^ -~]|\b(?:a|an|and|be|for|is|must|not|of|or|the|to|your)\b"
    rb"|pass(?:word|phrase)"
)

_SHORTEST_PASSWORD = 6
_SHORTEST_RANDOM_PASSWORD = 8
_SHORTEST_SECRET = 12
_SHORTEST_POSSIBLE_KEY = 20


def named_value_at(text: bytes, position: int) -> Match | None:
    """The secret that belongs to the name around `position`, if there is one."""
    before = text[max(position - _LONGEST_NAME, 0) : position]
    lead = before.rstrip(_NAME_CHARACTERS)
    rest = _REST_OF_NAME.match(text, position)
    assert rest is not None
    name = before[len(lead) :] + rest[0]
    meaning = meaning_of(name)
    if meaning is None and name.lower() == b"key":
        meaning = _meaning_of_bare_key(lead)
    layout = meaning and _LAYOUT.match(text, rest.end())
    if not meaning or not layout:
        return None
    kind = "password" if meaning.is_password else "secret"
    is_surely_given = meaning.certainty is Certainty.SURE and layout["assigned"] is not None
    if is_surely_given and (huge := _HUGE_WORD.match(text, layout.end())):
        return Match(*huge.span(), kind)
    for value in _values_after(layout, name):
        is_named_after_it = value.endswith(b"/" + name)  # SET_PASSWORD = "auth/SET_PASSWORD"
        if is_named_after_it or is_placeholder(value):
            continue
        if _is_secret(value, name, meaning, layout):
            return Match(layout.end(), layout.end() + len(value), kind)
    return None


def _meaning_of_bare_key(lead: bytes) -> Meaning | None:
    """`API key` and `api.key` are names in two parts, and `my key` may be one."""
    if _KEY_IN_PROSE.search(lead[-12:].replace(b".", b" ")):
        return Meaning(False, Certainty.SURE)
    return Meaning(False, Certainty.POSSIBLE) if _SOMEONES_KEY.search(lead[-12:]) else None


def _values_after(layout: re.Match[bytes], name: bytes) -> list[bytes]:
    """How far the value may reach, the longest reading first."""
    text, start = layout.string, layout.end()
    if layout["quote"] and (quoted := _QUOTED[layout["quote"]].match(text, start)):
        return [quoted[0]]
    bare = _BARE.match(text, start)
    if bare is None:
        return []
    value = _NEXT_SETTING.split(bare[0], maxsplit=1)[0].rstrip(b".,;:)]}>|")
    if value.startswith(b"*") or layout[0].endswith(b"*"):
        value = value.rstrip(b"*")
    words = _WORDS_TO_END_OF_LINE.match(text, start) if layout["assigned"] else None
    if (
        words
        and not looks_random(value)
        and looks_random(words[0])
        and not _SENTENCE.search(words[0])
    ):
        return [words[0], value]
    return [value]


def _is_secret(value: bytes, name: bytes, meaning: Meaning, layout: re.Match[bytes]) -> bool:
    is_quoted = layout["quote"] is not None
    if not is_quoted and _is_code(value, name, layout):
        return False
    if meaning.certainty is Certainty.POSSIBLE:
        is_word = b" " not in value
        return is_word and len(value) >= _SHORTEST_POSSIBLE_KEY and _has_random_run(value)
    is_given = layout["assigned"] is not None and not layout["wrapper"]
    if b" " in value:
        return is_given and _is_passphrase(value, meaning)
    shortest = _SHORTEST_RANDOM_PASSWORD if meaning.is_password else _SHORTEST_SECRET
    if len(value) >= shortest and looks_random(value):
        return True
    if meaning.is_password and _is_password_argument(name, layout):
        return len(value) >= _SHORTEST_PASSWORD and (is_quoted or _has_digit(value))
    if not is_given:
        return False
    return _is_chosen_by_a_person(value, name, meaning, layout)


def _is_code(value: bytes, name: bytes, layout: re.Match[bytes]) -> bool:
    """Whether a value without quotes is an expression. A token such as `v1.XXXX` is none."""
    if _is_in_environment(name, layout) and not _EXPRESSION.match(value):
        return False
    if not _EXPRESSION.match(value) and not _SIGN_OF_CODE.search(value):
        return False
    return not any(map(_is_generated_run, re.findall(rb"[A-Za-z\d]{8,}", value)))


def _is_generated_run(run: bytes) -> bool:
    """Stricter than `looks_random`, which a name such as `MLKEM1024PrivateKey` can pass."""
    has_long_word = re.search(rb"[A-Z][a-z]{5,}|^[a-z]{6,}[A-Z][a-z]", run) is not None
    return looks_random(run) and (len(run) >= 32 or not has_long_word)


def _is_in_environment(name: bytes, layout: re.Match[bytes]) -> bool:
    return layout["assigned"] == b"=" and name.isupper()


def _has_random_run(value: bytes) -> bool:
    runs = re.findall(rb"[A-Za-z\d+/]{16,}", value)
    return any(map(looks_random, runs)) or (value.count(b"_") < 3 and _is_grouped_key(value))


def _is_grouped_key(value: bytes) -> bool:
    """URL-safe Base64 is cut by its dashes. A UUID is all in one case, and mostly an id."""
    return not value.islower() and not value.isupper() and looks_random(value)


def _is_passphrase(value: bytes, meaning: Meaning) -> bool:
    """`"password": "Enter your password"` is a label, not one."""
    if _SENTENCE.search(value):
        return False
    is_plain_words = re.fullmatch(rb"[a-z]+(?: [a-z]+){3,}", value) is not None
    is_sure_password = meaning.is_password and meaning.certainty is Certainty.SURE
    is_code = re.search(rb"[(){}<>;]|, |: ", value) is not None
    return not is_code and (looks_random(value) or (is_sure_password and is_plain_words))


def _is_password_argument(name: bytes, layout: re.Match[bytes]) -> bool:
    """`--password X`, SQL's `PASSWORD 'X'`, a build file's `ENV DB_PASSWORD X`, or `.netrc`."""
    if layout["nearby"] is None or layout["nearby"].strip(b" "):
        return False
    if name.startswith(b"-") or name == b"requirepass":
        return True
    if name == b"password" and layout["quote"] is None:
        before = layout.string[max(layout.start() - 120, 0) : layout.start()]
        return re.search(rb"\blogin \S+\s[^a-z]*password\Z", before) is not None
    return name.isupper() and layout["quote"] != b"`"


def _is_chosen_by_a_person(
    value: bytes, name: bytes, meaning: Meaning, layout: re.Match[bytes]
) -> bool:
    """A value that is made of words, such as `hunter22`, counts only if nothing else fits."""
    is_quoted = layout["quote"] is not None
    is_in_environment = _is_in_environment(name, layout)
    if len(value) < (_SHORTEST_PASSWORD if meaning.is_password else _SHORTEST_SECRET):
        return is_in_environment and name.endswith(b"_SECRET") and len(value) >= _SHORTEST_PASSWORD
    if meaning.certainty is not Certainty.SURE:
        is_in_connection_string = layout["assigned"] == b"=" and name.lower() == b"pwd"
        return is_in_connection_string and _has_digit(value)
    if is_in_environment:
        return meaning.is_password or _has_digit(value) or name.endswith(b"_SECRET")
    if is_quoted:
        if meaning.is_password:
            return True
        is_name = re.search(rb"[/:\[]", value) is not None
        return not is_name and _has_digit(without_technical_terms(value))
    is_variable = _VARIABLE.fullmatch(without_technical_terms(value)) is not None
    return _has_digit(value) and not (is_variable and _reads_as_code(value, layout))


def _reads_as_code(value: bytes, layout: re.Match[bytes]) -> bool:
    """`password: hunter2` is a setting, where `password = input2;` names a variable."""
    after = layout.string[layout.end() + len(value) :][:2]
    has_terms = without_technical_terms(value) != value
    is_named_as_secret = meaning_of(value) is not None
    return has_terms or is_named_as_secret or after.startswith((b",", b";", b")", b" }"))


def _has_digit(value: bytes) -> bool:
    return re.search(rb"\d", value) is not None
