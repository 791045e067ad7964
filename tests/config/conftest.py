import os

import pytest

import edgekern


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working directory, with no variable of ours set."""
    with monkeypatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("EDGEKERN_")]:
            patch.delenv(name)
        patch.chdir(tmp_path)
        edgekern.config.reload()
        yield tmp_path
    edgekern.config.reload()
