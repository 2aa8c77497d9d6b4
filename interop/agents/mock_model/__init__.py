"""A scripted model server on loopback that refuses what the vendors refuse.

It speaks Anthropic Messages, OpenAI Responses, OpenAI Chat Completions and Gemini. Its rules are
written from the vendors' error messages, and it imports nothing from dragoman, so it can judge it.

A script is a list of steps. Each request that breaks no rule takes the first unused step that fits
it. When none fits, the answer is the text "ok". A step is a dict, and every key is optional:

    blocks        what the model says (see below)
    when          text that must occur in the request's conversation
    side          true if the step is for a request that is not a turn, such as one for a title
    input_tokens  the usage to report (a large one makes an agent compact)
    truncated     true if the reply ends at the limit on output
    fail          instead of a reply: "overflow", "quota", "rate-limit", "overloaded" or "bad-key"
    error         instead of a reply: the error object of a 400
    meanwhile     a function to call while the client waits for its answer
    pause         seconds to wait before each event of a stream
    hold_after    the number of events after which a stream waits for `mock.release()`
    break_after   the number of events after which the connection is dropped
    fail_after    the number of events after which the stream ends in the API's error event

For a reply that is not streamed, the last four keys act on the reply as a whole. The blocks are:

    {"text": str}
    {"thinking": str}                        signed by the mock, unless it has a "signature"
    {"redacted": str}                        reasoning that is only encrypted
    {"call": name, "args": dict}             "args" as a str is a free-form call; "id" is optional
    {"raw": dict}                            a vendor's block or item, sent as given
"""

from interop.agents.mock_model.exchange import conversation, offers_tools
from interop.agents.mock_model.server import Mock

__all__ = ["Mock", "conversation", "offers_tools"]
