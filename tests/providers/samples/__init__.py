"""Exchanges with each API, written for these tests in the layout of the recorded ones.

Each has a `status`, a `request`, and a whole `response` or a stream. Signatures are made up.
"""

from tests.providers.samples import anthropic, bedrock, chat, compatible, gemini, responses

SAMPLES = {
    "anthropic": anthropic.EXCHANGES,
    "openai-chat": chat.EXCHANGES,
    "openai-responses": responses.EXCHANGES,
    "gemini": gemini.EXCHANGES,
    "bedrock": bedrock.EXCHANGES,
    "compatible": compatible.EXCHANGES,
}
