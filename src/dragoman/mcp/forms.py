"""Showing a newer form to a client that knows only the plain ones of 2025-06-18.

A multiple choice becomes one checkbox, here called a box, for each option.
"""

from __future__ import annotations

from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.questions import ElicitRequest, is_rich_field
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.policy import FieldNotRepresentable
from dragoman.mcp import rules as r


def plain_schema(form: ElicitRequest, lowering: Lowering, path: str) -> JsonDict:
    """The form's schema without defaults, titled choices or multiple choice."""
    schema = dict(form.schema or {})
    if schema.pop("$schema", None) is not None:
        lowering.step(r.OMIT_FORM_MARKER, f"{path}/$schema")
    boxes = _boxes(form.fields)
    fields: JsonDict = {}
    for name, field in form.fields.items():
        place = json.pointer(f"{path}/properties", name)
        if name in boxes:
            lowering.step(r.MULTI_SELECT_TO_BOOLEANS, place)
            fields |= {key: _box(name, field, *option) for key, option in boxes[name].items()}
        else:
            fields[name] = _plain_field(field, lowering, place) if is_rich_field(field) else field
    if isinstance(schema.get("required"), list):
        schema["required"] = [name for name in schema["required"] if str(name) not in boxes]
    return schema | {"properties": fields}


def restore_answer(form: ElicitRequest, content: JsonDict, target: str) -> JsonDict:
    """An answer to `plain_schema(form)`, as an answer to the form itself."""
    answer = dict(content)
    needed = (form.schema or {}).get("required") or ()
    for name, boxes in _boxes(form.fields).items():
        field = form.fields[name]
        touched = not answer.keys().isdisjoint(boxes)
        chosen = [
            value for key, (value, _) in boxes.items() if answer.pop(key, _preset(field, value))
        ]
        least, most = field.get("minItems", 0), field.get("maxItems", len(boxes))
        if name not in needed and (not touched or (not chosen and least)):
            continue
        if not least <= len(chosen) <= most:
            reason = f"{len(chosen)} options of {name!r} were chosen, not {least} to {most}"
            raise FieldNotRepresentable(reason, target, "/result/content")
        answer[name] = chosen
    return answer


def plain_answer(content: JsonDict, lowering: Lowering, path: str) -> JsonDict:
    """An answer with each multiple choice as the ticked boxes of `plain_schema`."""
    taken = set(content)
    answer: JsonDict = {}
    for name, given in content.items():
        if isinstance(given, list):
            lowering.step(r.MULTI_SELECT_TO_BOOLEANS, json.pointer(path, name))
            answer |= {_box_name(name, value, taken): True for value in given}
        else:
            answer[name] = given
    return answer


def _plain_field(field: JsonDict, lowering: Lowering, path: str) -> JsonDict:
    plain = dict(field)
    if "oneOf" in plain:
        lowering.step(r.CHOICES_TO_ENUM, path)
        options = _titled(plain.pop("oneOf"))
        plain["enum"] = [value for value, _ in options]
        plain["enumNames"] = [title for _, title in options]
    if "default" in plain:
        lowering.step(r.DEFAULT_TO_DESCRIPTION, f"{path}/default")
        plain["description"] = _noted(plain, f"Default: {json.encode_text(plain.pop('default'))}")
    return plain


def _noted(field: JsonDict, note: str) -> str:
    return f"{field['description']} ({note})" if field.get("description") else note


def _titled(choices: Json) -> list[tuple[Json, Json]]:
    listed = choices if isinstance(choices, list) else []
    return [
        (each["const"], each.get("title", each["const"]))
        for each in listed
        if isinstance(each, dict) and "const" in each
    ]


def _boxes(fields: JsonDict) -> dict[str, dict[str, tuple[Json, Json]]]:
    """For each multiple choice, the names of its boxes, each with an option's value and title."""
    taken = set(fields)
    boxes: dict[str, dict[str, tuple[Json, Json]]] = {}
    for name, field in fields.items():
        items = field.get("items") if isinstance(field, dict) else None
        if not isinstance(items, dict):
            continue
        values = items["enum"] if isinstance(items.get("enum"), list) else []
        options = _titled(items.get("anyOf")) or zip(values, values, strict=True)
        boxes[name] = {_box_name(name, option[0], taken): option for option in options}
    return boxes


def _box_name(field: str, value: Json, taken: set[str]) -> str:
    name = f"{field}.{value}"
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _preset(field: JsonDict, value: Json) -> bool:
    return isinstance(field.get("default"), list) and value in field["default"]


def _box(name: str, field: JsonDict, value: Json, title: Json) -> JsonDict:
    box = {
        "type": "boolean",
        "title": f"{field.get('title', name)}: {title}",
        "default": _preset(field, value),
    }
    limits = (("at least", "minItems"), ("at most", "maxItems"))
    bounds = " and ".join(f"{words} {field[key]}" for words, key in limits if key in field)
    description = _noted(field, f"Choose {bounds}") if bounds else field.get("description")
    return box | {"description": description} if description else box
