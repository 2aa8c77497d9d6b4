"""The changes made in exporting a conversation for people to read."""

from typing import Final

from dragoman.lowering.rules import flagged

NAME_MEDIA: Final = flagged("name-media", "Media that cannot be shown is only named")
SKIP_SUBAGENT: Final = flagged("skip-subagent", "A sub-agent that cannot be read is left out")
