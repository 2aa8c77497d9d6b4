"""The SDKs live in an environment of their own, so each judge runs there as a program."""

import pytest

from interop.provider_sdks import run_with_sdks
from tests.support.samples import SHARED, needs_shared

APIS = ("anthropic", "openai-chat", "openai-responses", "gemini")


def judge(program, *words):
    print(run_with_sdks(f"interop.provider_sdks.{program}", *words), end="")


@needs_shared
@pytest.mark.parametrize("target", APIS)
def test_converted_bodies_fit_the_sdks_types(target):
    judge("bodies", SHARED / "providers/recorded", target)


@needs_shared
@pytest.mark.parametrize("target", APIS)
def test_the_sdk_rebuilds_each_translated_stream(target):
    judge("replay", SHARED / "providers/recorded", target)


@pytest.mark.parametrize("api", APIS)
def test_every_request_field_of_the_sdk_is_classed(api):
    judge("request_fields", api)


@needs_shared
@pytest.mark.parametrize("target", APIS)
def test_the_sdk_sends_each_converted_request_as_it_is(target):
    judge("calls", SHARED / "providers/recorded", target)


@pytest.mark.parametrize("api", APIS)
def test_every_reply_field_of_the_sdk_is_classed(api):
    judge("reply_fields", api)


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("target", APIS)
def test_the_sdk_reads_each_reply_of_a_compatible_server(target):
    judge("compatible", SHARED / "providers/recorded-more", target)
