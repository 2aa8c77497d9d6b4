import pytest

from tests.support.desk import Desk


@pytest.fixture
def desk(home, tmp_path, monkeypatch):
    project = tmp_path / "shop"
    project.mkdir()
    monkeypatch.chdir(project)
    return Desk(home, project)
