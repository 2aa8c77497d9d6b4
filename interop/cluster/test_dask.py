import json
import os
import subprocess
import sysconfig
from pathlib import Path

import dragoman
from interop.cluster import install
from tests.support.recordings import recordings
from tests.support.sharing import TOKEN, claude_lines


def test_a_folder_converts_on_two_workers_and_a_rerun_skips_it(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for each in recordings("claude-code", "pi"):
        (folder / f"{each.tool}-{each.scenario}.jsonl").write_bytes(each.path.read_bytes())
    (folder / "secret.jsonl").write_text(claude_lines([("user", TOKEN)]))
    sound = sorted(folder.iterdir())
    (folder / "bad.jsonl").write_text("not JSON")

    # Dask's environment borrows dragoman and what it needs from this one.
    borrowed = [str(Path(dragoman.__file__).parents[1]), sysconfig.get_path("platlib")]
    script = Path(__file__).with_name("on_dask.py")
    printed = subprocess.check_output(
        [install() / "python", script, folder, tmp_path / "out", "html"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(borrowed)},
    )

    first, second = json.loads(printed)
    assert first["files"] == {"converted": len(sound), "failed": 1}
    assert len(first["tasks"]) == 2 and sum(first["tasks"]) == len(sound) + 1
    assert "neither JSON" in first["failures"][0]["error"]
    assert first["counts"]["mask-secret"] == 1
    assert (second["files"], second["tasks"]) == ({"skipped": len(sound), "failed": 1}, [1])
    for path in sound:
        page = tmp_path / "out" / f"{path.stem}.html"
        assert page.read_bytes() == dragoman.convert(path, target="html").data
