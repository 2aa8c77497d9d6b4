"""Refusing a request whose restrictions would be lost, or that is not of the format it claims."""

from __future__ import annotations

from dragoman.ir import json
from dragoman.ir.content import UnknownContent
from dragoman.ir.conversation import Conversation, UnknownMessage
from dragoman.ir.extensions import Raw
from dragoman.ir.json import JsonDict
from dragoman.lowering import api_rules as a
from dragoman.lowering.lowering import Lowering
from dragoman.models.request_fields import RequestFields, Section, request_fields


def check_fields(conversation: Conversation, lowering: Lowering) -> None:
    """Looks through the members that the IR does not model, and that will be withheld."""
    table = request_fields(conversation.origin)
    _check(table.request, conversation.extensions.fields, "", lowering)
    for message in conversation.messages:
        if message.extensions.fields:
            _check(table.message, message.extensions.fields, message.place.pointer, lowering)
        elif type(message) is UnknownMessage and type(message.raw.value) is dict:
            _check(table.message, message.raw.value, message.place.pointer, lowering)


def _check(section: Section, fields: JsonDict, path: str, lowering: Lowering) -> None:
    if key := section.other_format_in(fields):
        reason = f"`{key}` belongs to another format than the one that this was read as"
        lowering.step(a.READ_UNKNOWN_FORMAT, json.pointer(path, key), reason)
    if key := section.restriction_in(fields):
        reason = f"`{key}` is a restriction that the target has no way to state"
        lowering.step(a.DROP_RESTRICTION, json.pointer(path, key), reason)


def check_unknown_blocks(conversation: Conversation, lowering: Lowering) -> None:
    """A block of a new type may become text, but not one that shows the body's format is wrong."""
    table = request_fields(conversation.origin)
    for message in conversation.messages:
        for block in () if type(message) is UnknownMessage else message.content:
            if isinstance(block, Raw | UnknownContent) and is_of_other_format(block.value, table):
                reason = "its blocks belong to another format than the one that this was read as"
                lowering.step(a.READ_UNKNOWN_FORMAT, message.place.pointer, reason)


def is_of_other_format(block: json.Json, table: RequestFields) -> bool:
    if type(block) is not dict or not block:
        return False
    lacks_type = table.typed_blocks and "type" not in block
    return lacks_type or table.message.other_format_in({"content": block}) is not None
