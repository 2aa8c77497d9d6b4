"""The base of every value, and the places for what the model does not cover."""

from __future__ import annotations

from typing import ClassVar, Final, Literal, TypeAlias

from msgspec import UNSET, Struct

from dragoman.ir.features import BOUND, FeatureSet
from dragoman.ir.json import Json, JsonDict, encode_text

ExtensionValue: TypeAlias = Json


class Frozen(Struct, frozen=True, gc=False, omit_defaults=True, repr_omit_defaults=True):
    """Immutable, equal by content, and never part of a reference cycle."""


class Extensions(Frozen, frozen=True):
    """What a wire object held beyond the model. Only `origin` reads it again.

    `fields` are unmodelled members, in order. `layout` names the spellings that the origin
    chose among equals (a bare string for one text block, say); it carries no meaning.
    """

    origin: str | None = None
    fields: JsonDict = {}
    layout: tuple[str, ...] = ()

    def get(self, key: str, default: ExtensionValue = None) -> ExtensionValue:
        return self.fields.get(key, default)

    def get_all(self, key: str) -> list[ExtensionValue]:
        """Every value of `key`: at most one, since the last of a repeated key wins."""
        return [self.fields[key]] if key in self.fields else []

    def laid_out(self, origin: str, hint: str) -> bool:
        return hint in self.layout and self.origin == origin

    def __contains__(self, key: str) -> bool:
        return key in self.fields

    def __len__(self) -> int:
        return len(self.fields)


NO_EXTENSIONS: Final = Extensions()


class Value(Frozen, frozen=True, kw_only=True):
    """Anything that a format lifts into."""

    extensions: Extensions = NO_EXTENSIONS

    def needs(self) -> int:
        """The mask of `required_features()`, with `BOUND` if any part is tied to an origin."""
        return BOUND if self.extensions.fields else 0

    def is_plain(self) -> bool:
        """Whether this is mere text, and not blank: what every target takes as it is."""
        return False

    def required_features(self) -> FeatureSet:
        """What a format must offer to express this value and all that it holds."""
        return FeatureSet((self.needs(),))


class Opaque(Frozen, frozen=True):
    """A signature, an encrypted payload or a file id, with the API that issued it.

    A signature has a `wrapping` while it stands in a field of some other API.
    """

    issuer: str
    value: str
    wrapping: Wrapping | None = None

    @property
    def field_of(self) -> str:
        """The API in whose field it stands."""
        return self.issuer if self.wrapping is None else self.wrapping.carrier


Signed: TypeAlias = Literal["thinking", "redacted_thinking", "tool_use", "text"]


class Wrapping(Frozen, frozen=True):
    """How a signature travels through a client of the API `carrier`.

    `signs` is the kind of block that it belongs on, and `call` says which of the reply's calls.
    `text` is the reasoning itself, for a client that would not return it. `more` are further
    signatures that share the field.
    """

    carrier: str
    signs: Signed = "thinking"
    call: int = 0
    text: str | None = None
    more: tuple[Opaque, ...] = ()


class Raw(Value, frozen=True, tag="raw"):
    """What could not be understood: JSON of the wrong shape, or `data` that is not JSON."""

    tag: ClassVar[None] = None

    origin: str
    value: Json = UNSET
    data: bytes | None = None

    def needs(self) -> int:
        return BOUND

    def as_text(self) -> str:
        if self.data is not None:
            return self.data.decode(errors="replace")
        return self.value if isinstance(self.value, str) else encode_text(self.value)
