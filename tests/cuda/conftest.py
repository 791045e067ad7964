import pytest

from support.gpu import Device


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
