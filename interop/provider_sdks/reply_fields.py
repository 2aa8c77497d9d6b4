"""python -m interop.provider_sdks.reply_fields API

Lists each type, field, stop reason, status and error code of the SDK's responses that the API's
tables in src/dragoman/providers/ do not class, and each field that they class but the SDK lacks.
"""

import sys
from importlib import import_module

from dragoman.providers.error_kinds import ERROR_CODES
from interop.provider_sdks.request_fields import alternatives, members


def roots(api):
    """The SDK's type of a response, and those of the errors that it has besides."""
    if api == "anthropic":
        from anthropic.types import ErrorObject, Message

        return Message, list(alternatives(ErrorObject))
    if api == "openai-chat":
        from openai.types.chat import ChatCompletion

        return ChatCompletion, []
    if api == "openai-responses":
        from openai.types.responses import Response

        return Response, []
    from google.genai.types import GenerateContentResponse

    return GenerateContentResponse, []


def value_table(tables, kind, field):
    """The table that must have each value of a restricting field, or None if any value acts."""
    if field in ("stop_reason", "finish_reason", "finishReason"):
        return tables.STOP_REASONS
    if field == "status":
        return tables.STATUSES if kind == "Response" else tables.CALL_STATUSES
    return {"reason": getattr(tables, "INCOMPLETE_REASONS", None), "code": ERROR_CODES}.get(field)


def unclassed(tables, kind, seen):
    """Walks the types that a response can carry. What is withheld is withheld whole."""
    name = kind.__name__
    if name in getattr(tables, "WITHHELD_TYPES", "").split() or kind in seen:
        return
    seen.add(kind)
    if name not in tables.FIELDS:
        yield f"the type {name}"
        return
    row = tables.FIELDS[name]
    classed = " ".join(row).split()
    kind.model_rebuild()
    for field in set(classed) ^ members(kind).keys() | {f for f in classed if classed.count(f) > 1}:
        yield f"the field {name}.{field}"
    checks = getattr(tables, "CALL_CHECKS", {})
    for field in row.restrictions.split():
        if "call_id" in classed and field not in checks:
            yield f"a check of {name}.{field}"
    for field in (f"{row.carried} {row.restrictions}").split():
        table = value_table(tables, name, field) if field in row.restrictions.split() else None
        for each in alternatives(members(kind).get(field)) if field not in checks else ():
            if isinstance(each, type) and field not in ("action", "operation", "partialArgs"):
                yield from unclassed(tables, each, seen)
        for each in alternatives(members(kind).get(field)) if table is not None else ():
            if each not in table:
                yield f"the value {name}.{field}={each}"


def main(api):
    tables = import_module(f"dragoman.providers.{api.replace('-', '_')}.reply_fields")
    response, errors = roots(api)
    seen = set()
    faults = list(unclassed(tables, response, seen))
    codes = [code for error in errors for code in alternatives(members(error)["type"])]
    faults += [f"the error type {code}" for code in codes if code not in ERROR_CODES]
    for fault in faults:
        print(f"{api}: {fault}")
    fields = sum(len(members(kind)) for kind in seen)
    print(f"{api}: {fields} fields of {len(seen)} types, {len(faults)} not classed")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
