"""What OpenAI's two APIs have in common: the shape of an error, and the rules for both."""

import re

from interop.agents.mock_model import media
from interop.agents.mock_model.exchange import RETRY_SECONDS, Refusal, objects_in

OWN_MODEL = r"gpt-(?!oss)|o\d"
REASONING_MODEL = r"o\d|gpt-[5-9](?!.*chat)"
_MAX_IMAGE_BYTES = 20 * 2**20

_FAILURES = {
    "quota": (
        429,
        "insufficient_quota",
        "insufficient_quota",
        "You exceeded your current quota, please check your plan and billing details.",
    ),
    "rate-limit": (
        429,
        "tokens",
        "rate_limit_exceeded",
        "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 1500. "
        f"Please try again in {RETRY_SECONDS}s.",
    ),
    "overloaded": (
        503,
        "service_unavailable_error",
        "server_is_overloaded",
        "Our servers are currently overloaded. Please try again later.",
    ),
    "bad-key": (401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
}


def error(rule, message, param=None, code=None, status=400, error_type="invalid_request_error"):
    details = {"message": message, "type": error_type, "param": param, "code": code}
    return Refusal(rule, status, {"error": details})


def failure(kind):
    status, error_type, code, message = _FAILURES[kind]
    headers = {"retry-after": str(RETRY_SECONDS)} if kind == "rate-limit" else None
    return error(kind, message, None, code, status, error_type)._replace(headers=headers)


def too_long(rule, place, text, most):
    if len(text) > most:
        message = (
            f"Invalid '{place}': string too long. Expected a string with maximum length {most}, "
            f"but got a string with length {len(text)} instead."
        )
        yield error(rule, message, place, "string_above_max_length")


def bad_name(place, name):
    if not re.fullmatch("[a-zA-Z0-9_-]+", name):
        message = (
            f"Invalid '{place}': string does not match pattern. Expected a string that matches "
            "the pattern '^[a-zA-Z0-9_-]+$'."
        )
        yield error("tool-name", message, place, "invalid_value")


def bad_function(request, place, function):
    yield from bad_name(f"{place}.name", function["name"])
    yield from too_long("tool-name", f"{place}.name", function["name"], 64)
    for schema in objects_in(function.get("parameters") if request.is_model(OWN_MODEL) else None):
        if problem := _schema_problem(schema, function.get("strict")):
            message = f"Invalid schema for function '{function['name']}': {problem}"
            yield error(
                "tool-schema", message, f"{place}.parameters", "invalid_function_parameters"
            )


def _schema_problem(schema, is_strict):
    if schema.get("type") == "array" and not schema.keys() & {"items", "prefixItems"}:
        return "array schema missing items."
    if is_strict and schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            return "'additionalProperties' is required to be supplied and to be false."
        if set(schema.get("properties", ())) - set(schema.get("required", ())):
            return (
                "'required' is required to be supplied and to be an array including every key in "
                "properties."
            )
    return None


def bad_sampling(request, effort):
    """A model takes no sampling settings while it reasons. GPT-5.1 to 5.4 reason only if asked."""
    is_off = effort == "none" or (effort is None and request.is_model(r"gpt-5\.[1-4]"))
    if request.is_model(REASONING_MODEL) and not is_off:
        for name in ("temperature", "top_p"):
            if request.body.get(name) not in (None, 1):
                message = f"Unsupported parameter: '{name}' is not supported with this model."
                yield error("sampling", message, name, "unsupported_parameter")


def bad_image(place, url):
    if not url.startswith(("data:", "http://", "https://")):
        message = (
            f"Invalid '{place}'. Expected a valid URL, but got a value with an invalid format."
        )
        yield error("bad-image", message, place, "invalid_value")
    elif url.startswith("data:"):
        data = url.partition(",")[2]
        if media.image_in(data) is None or len(media.decoded(data)) > _MAX_IMAGE_BYTES:
            message = (
                "You uploaded an unsupported image. Please make sure your image is below 20 MB in "
                "size and is of one the following formats: ['png', 'jpeg', 'gif', 'webp']."
            )
            yield error("bad-image", message, code="invalid_image_format")
