"""The texts that a repair adds to a history."""

from typing import Final

INJECTED_LABEL: Final = "[Added by the agent's harness, not typed by the user]\n"
SYSTEM_LABEL: Final = "[System]\n"
NO_RESULT: Final = "The call was interrupted; no result was recorded."
OPENING: Final = "[The conversation starts here]"
RESULTS_RECEIVED: Final = "[Tool results received]"
