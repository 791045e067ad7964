import pytest

from support.gpu import Device
from support.tools import missing


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """`make gpu-check` installs nothing, and skips the tests that need what it can do without."""
    try:
        return (yield)
    except ModuleNotFoundError as error:
        if (package := error.name.partition(".")[0]) in ("elftools", "executorch"):
            missing(package, "`make test` installs it")
        raise


pytest_runtest_setup = pytest_runtest_call


@pytest.fixture(scope="session")
def session_gpu():
    """The device, for fixtures that outlive a test."""
    return Device()


@pytest.fixture
def gpu(session_gpu):
    """The card, or else the simulator. A fault that the test has not seen yet fails it."""
    yield session_gpu
    try:
        session_gpu.synchronize()
    finally:
        if session_gpu.simulated:
            session_gpu.reset()


@pytest.fixture
def simulator(session_gpu):
    """For planted faults, planted failures and counters. It skips the test on a card."""
    if not session_gpu.simulated:
        pytest.skip("it needs the simulator")
    yield session_gpu
    session_gpu.reset()
