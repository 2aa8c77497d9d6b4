"""Harbor's validator accepts what dragoman writes as ATIF."""

import json

import pytest

import dragoman
from interop.agents import atif
from tests.support.recordings import recordings
from tests.support.samples import SHARED


@pytest.mark.slow
def test_harbor_accepts_every_recording_and_public_transcript(tmp_path):
    sources = [each.path for each in recordings()]
    sources += sorted(SHARED.glob("transcripts/public/*/**/*.json*"))
    paths = [tmp_path / f"{number}-{source.stem}.json" for number, source in enumerate(sources)]
    for source, path in zip(sources, paths, strict=True):
        path.write_bytes(dragoman.convert(source, target="atif").data)
    broken = json.loads(paths[0].read_text())
    broken["steps"][0]["step_id"] = 7
    (tmp_path / "broken.json").write_text(json.dumps(broken))
    assert atif.errors_in([*paths, tmp_path / "broken.json"]).keys() == {
        str(tmp_path / "broken.json")
    }
