import os

import pytest

import edgekern


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working directory, with no variable of ours set."""
    for name in [name for name in os.environ if name.startswith("EDGEKERN_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    edgekern.config.reload()
    yield tmp_path
    monkeypatch.undo()
    edgekern.config.reload()
