import pytest

import dragoman
from dragoman.api import check
from dragoman.ir import json
from tests.providers.recorded import APIS
from tests.support.recordings import recordings


@pytest.mark.parametrize("recorded", list(recordings()), ids=str)
def test_a_transcript_becomes_a_request_that_each_api_accepts(recorded):
    for api in APIS:
        request = json.decode(dragoman.convert(recorded.path, target=api).data)
        assert check(api, request, model="gemini-3-pro" if api == "gemini" else None) == []
        roles = {message.role for message in dragoman.lift(api, request).messages}
        assert roles >= {"user", "assistant"}
