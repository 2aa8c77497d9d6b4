"""python -m interop.gateway.sdk_client URL TOKEN API

Asks for text, and then for a tool call, through the official SDK of API. Prints what it got.
"""

import json
import sys

import dragoman
from interop.provider_sdks.replay import READ_WHOLE

WEATHER = dragoman.ToolDefinition(
    "weather",
    "The weather in a city",
    {"type": "object", "properties": {"city": {"type": "string"}}},
)


def said(kind, text):
    return kind((dragoman.TextContent(text),))


def worked_example(number, city):
    """A model this small calls a tool only once it has seen that done."""
    return [
        said(dragoman.UserMessage, f"Weather in {city}?"),
        dragoman.AssistantMessage(
            (dragoman.ToolUseContent(f"call_{number}", "weather", {"city": city}),)
        ),
        dragoman.ToolResultMessage(f"call_{number}", said(dragoman.ToolResult, "Sunny"), "weather"),
        said(dragoman.AssistantMessage, "It is sunny."),
    ]


def ask(url, token, api, history, tools=None):
    request = dragoman.Conversation(
        tuple(history), tools=tools, settings=dragoman.Settings(max_tokens=60, temperature=0)
    )
    arguments = dragoman.lower(api, request, model="any").sdk_arguments()
    if api == "gemini":
        from google import genai

        client = genai.Client(api_key=token, http_options={"base_url": url})
        return READ_WHOLE[api](*client.models.generate_content_stream(**arguments))
    if api == "anthropic":
        from anthropic import Anthropic

        with Anthropic(api_key=token, base_url=url).messages.stream(**arguments) as stream:
            return READ_WHOLE[api](stream.get_final_message())
    from openai import OpenAI

    client = OpenAI(api_key=token, base_url=f"{url}/v1")
    if api == "openai-chat":
        return READ_WHOLE[api](client.chat.completions.create(**arguments))
    *_, last = client.responses.create(**arguments, stream=True)
    return READ_WHOLE[api](last.response)


if __name__ == "__main__":
    question = [said(dragoman.UserMessage, "What is the capital of France?")]
    examples = [*worked_example(1, "Rome"), *worked_example(2, "Oslo")]
    task = [*examples, said(dragoman.UserMessage, "Weather in Rome?")]
    replies = ask(*sys.argv[1:], question), ask(*sys.argv[1:], task, (WEATHER,))
    print(json.dumps([reply._asdict() for reply in replies]))
