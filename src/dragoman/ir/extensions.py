"""The base of every value, and the types that keep what the IR has no attribute for."""

from __future__ import annotations

from typing import ClassVar, Final, Literal, TypeAlias

from msgspec import UNSET, Struct

from dragoman.ir.features import ORIGIN_BOUND, FeatureSet
from dragoman.ir.json import Json, JsonDict, encode_text

ExtensionValue: TypeAlias = Json


class Frozen(Struct, frozen=True, gc=False, omit_defaults=True, repr_omit_defaults=True):
    """Immutable, equal by content, and never part of a reference cycle."""


class Extensions(Frozen, frozen=True):
    """The rest of a wire object, which goes back only to the format `origin`.

    `fields` are the members that have no attribute, in order. `layout` records which of several
    equivalent forms the origin used, such as a bare string for one text block.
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
        """Whether the value came from `origin` in the form that `hint` names."""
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
        """The mask of `required_features()`, with `ORIGIN_BOUND` where that applies."""
        return ORIGIN_BOUND if self.extensions.fields else 0

    def is_plain(self) -> bool:
        """Whether this is only text, and not blank, so that any target takes it as it is."""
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
    signature: ClassVar[None] = None

    origin: str
    value: Json = UNSET
    data: bytes | None = None

    def needs(self) -> int:
        return ORIGIN_BOUND

    def as_text(self) -> str:
        if self.data is not None:
            return self.data.decode(errors="replace")
        return self.value if isinstance(self.value, str) else encode_text(self.value)
