import pytest

from support.triton_oracle import Oracle


@pytest.fixture(scope="session")
def oracle():
    oracle = Oracle()
    yield oracle
    oracle.close()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "kernel.py"
