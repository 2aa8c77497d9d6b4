"""The base class for reading and writing one API's whole responses and error bodies."""

from __future__ import annotations

from abc import ABC, abstractmethod

from msgspec.structs import replace

from dragoman.ir.json import Json, JsonDict
from dragoman.ir.response import ChunkedResponse, Response
from dragoman.lowering import api_rules as a
from dragoman.lowering.api_rules import ApiRules
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.reply import lower_response


class ReplyCodec(ABC):
    def __init__(self, name: str, rules: ApiRules) -> None:
        self.name, self.rules = name, rules

    @abstractmethod
    def lift(self, wire: JsonDict) -> Response | None:
        """None if the object is no response and no error body."""

    def lift_chunks(self, wires: list[JsonDict]) -> ChunkedResponse | None:
        """A stream that was sent as one JSON array, for an API that does so."""
        return None

    @abstractmethod
    def spell(self, response: Response, lowering: Lowering) -> JsonDict:
        """Spells one of this API's own responses, or what `lower_response` gave."""

    def lower(self, response: Response, lowering: Lowering) -> JsonDict:
        if response.cut:
            lowering.step(a.STREAM_CUT)
        if response.origin != self.name:
            response = lower_response(response, lowering, self.rules)
        elif lowering.model is not None and response.model is not None:
            response = replace(response, model=lowering.model)
        return self.spell(response, lowering)

    def lower_chunks(self, response: ChunkedResponse, lowering: Lowering) -> Json:
        if response.chunks[0].origin == self.name:
            return [self.lower(chunk, lowering) for chunk in response.chunks]
        for chunk in response.chunks:
            if chunk is not response.chunks[-1]:
                lowering.withhold_each(chunk.extensions, chunk.places.of(""))
                lowering.withhold_each(chunk.choice.extensions, chunk.choice.place.pointer)
            if len(chunk.choices) > 1:
                lowering.step(a.WITHHOLD_CHOICE, chunk.places.of(""))
        return self.lower(response.merged(), lowering)
