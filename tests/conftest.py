import gc
import os

import pytest
from hypothesis import settings

from support.executorch import VERSIONS, ExecuTorch

# Exports make millions of objects, and the default thresholds walk them again and again.
gc.set_threshold(100_000, 20, 100)
if "PYTEST_XDIST_WORKER" in os.environ:
    # Each core has a process of its own already, so more threads would only spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

# Property tests and fuzzers are seeded. EDGEKERN_FUZZ_RUNS makes them longer.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EDGEKERN_FUZZ_RUNS", "100")),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """A folder that all the test processes of one run share."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def kernel_cache(shared_folder):
    """Keeps launched kernels out of the user's cache, and the user's options out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDGEKERN_CACHE_DIR", str(shared_folder / "kernel_cache"))
        # Else most tests would run only on constants. tests/launch covers the other forms.
        patch.setenv("EDGEKERN_UNBACKED_SOURCES", "*")
        for option in ("THREADS", "CHECKED"):
            patch.delenv(f"EDGEKERN_{option}", raising=False)
        yield


@pytest.fixture(scope="session")
def executorch(shared_folder):
    """The version that exports our models."""
    return ExecuTorch.find(VERSIONS[0], shared_folder)


@pytest.fixture(scope="session", params=VERSIONS)
def each_executorch(request, shared_folder):
    return ExecuTorch.find(request.param, shared_folder)
