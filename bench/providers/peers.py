"""Each peer's way from one API's request to another's, bytes to bytes."""

import os

import msgspec

os.environ |= {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "MAX_IMAGE_URL_DOWNLOAD_SIZE_MB": "0",
}

import litellm
import lm15
from litellm.completion_extras.litellm_responses_transformation.transformation import (
    LiteLLMResponsesTransformationHandler,
)
from litellm.google_genai.adapters.transformation import GoogleGenAIAdapter
from litellm.llms.anthropic.chat.transformation import AnthropicConfig
from litellm.llms.anthropic.messages.adapters.transformation import LiteLLMAnthropicMessagesAdapter
from litellm.llms.anthropic.messages.responses_adapters.transformation import (
    LiteLLMAnthropicToResponsesAPIAdapter,
)
from litellm.llms.vertex_ai.gemini.transformation import transform_request_body
from litellm.responses.litellm_completion_transformation.transformation import (
    LiteLLMCompletionResponsesConfig,
)
from litellm.utils import get_optional_params
from llm_rosetta import ConversionPipeline
from llm_rosetta._vendor.sse import EventSource
from lm15.providers.openai_chat import request_from_openai_chat

from bench.providers.requests import MODELS, request

litellm.drop_params = True
decode, encode = msgspec.json.decode, msgspec.json.encode


def _rosetta_names(*apis):
    return [{"gemini": "google"}.get(api, api.replace("-", "_")) for api in apis]


def rosetta(source, target):
    names = _rosetta_names(source, target)

    def convert(data):
        body = {"model": MODELS[source]} | decode(data)
        pipeline = ConversionPipeline(*names, force_conversion=True, metadata_mode="preserve")
        return encode(pipeline.convert_request(body))

    return convert


def _rosetta_awaiting_reply(source, target):
    """A reply needs the pipeline of its request, which is made outside the timing."""
    pipeline = ConversionPipeline(*_rosetta_names(target, source), metadata_mode="preserve")
    pipeline.convert_request({"model": MODELS[target]} | decode(request(target, 4)))
    return pipeline


def rosetta_response(source, target):
    pipeline = _rosetta_awaiting_reply(source, target)
    return lambda data: encode(pipeline.convert_response(decode(data)))


def rosetta_stream(source, target):
    """As its gateway does it, with its own parser of events, but with msgspec for the JSON."""
    pipeline = _rosetta_awaiting_reply(source, target)

    def convert(chunks):
        process = pipeline.create_stream_processor().process_chunk
        lines = (line for chunk in chunks for line in chunk.decode().splitlines())
        events = (decode(each.data) for each in EventSource(lines) if each.data != "[DONE]")
        return b"".join([b"data: %b\n\n" % encode(out) for each in events for out in process(each)])

    return convert


def _into_chat(source, body):
    if source == "anthropic":
        return LiteLLMAnthropicMessagesAdapter().translate_anthropic_to_openai(body)[0]
    if source == "openai-responses":
        config = LiteLLMCompletionResponsesConfig
        translate = config.transform_responses_api_request_to_chat_completion_request
        return translate(body.pop("model"), body.pop("input"), body)
    if source == "gemini":
        contents, config = body.pop("contents"), body.pop("generationConfig")
        translate = GoogleGenAIAdapter().translate_generate_content_to_completion
        return translate(MODELS[source], contents, config, **body)
    return body


def _out_of_chat(target, chat):
    if target == "openai-chat":
        return chat
    model, messages = MODELS[target], chat["messages"]
    limit = chat.get("max_tokens") or chat.get("max_completion_tokens")
    options = {"tools": chat["tools"], "max_tokens": limit}
    if target == "openai-responses":
        handler = LiteLLMResponsesTransformationHandler()
        return handler.transform_request(model, messages, options, {}, {}, None)
    options = get_optional_params(model=model, custom_llm_provider=target, **options)
    if target == "anthropic":
        return AnthropicConfig().transform_request(model, messages, options, {}, {})
    return transform_request_body(messages, model, options, "gemini", {}, None)


def lite(source, target):
    if (source, target) == ("anthropic", "openai-responses"):
        translate = LiteLLMAnthropicToResponsesAPIAdapter().translate_request
        return lambda data: encode(translate(decode(data)))
    return lambda data: encode(_out_of_chat(target, _into_chat(source, decode(data))))


def lm(source, target):
    if source != "openai-chat":
        return None
    kinds = {
        "anthropic": lm15.AnthropicLM,
        "openai-responses": lm15.OpenAILM,
        "gemini": lm15.GeminiLM,
    }
    writer = kinds[target](api_key="dummy")

    def convert(data):
        body = decode(data) | {"model": MODELS[target]}
        return writer.build_request(request_from_openai_chat(body), False).body

    return convert


PEERS = {"llm-rosetta": rosetta, "litellm": lite, "lm15": lm}
