"""The stand-in for cuBLASLt. On a card, the first test shows that the real one agrees."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

from support.gpu import toolkit_folder
from support.tools import WHEEL_FOLDERS, run

M, N, K, LEADING = 5, 3, 7, 9
INVALID_VALUE, NOT_SUPPORTED = 7, 15


@pytest.fixture(scope="module")
def product(session_gpu, tmp_path_factory):
    folders = [toolkit_folder(), *WHEEL_FOLDERS]
    real = next(path for folder in folders for path in folder.glob("lib*/libcublasLt.so.13"))
    library = tmp_path_factory.mktemp("cublas") / "product.so"
    flags = ["-shared", "-fPIC", f"-Wl,-rpath={real.parent}", *(f"-I{f}/include" for f in folders)]
    run("g++", *flags, Path(__file__).with_name("product.cpp"), real, "-o", library)
    return ctypes.CDLL(str(library)).product


class Problem:
    """NumPy's rows are the library's columns. A starts one element into its memory."""

    def __init__(self, gpu):
        shapes = (2 * M * LEADING + 1,), (2, N, K), (2, N, M), (2, N, M), (M,)
        self.values = [np.random.default_rng(0).normal(size=s).astype("f4") for s in shapes]
        a, self.b, self.c, self.d, self.bias = map(gpu.array, self.values)
        self.a, self.workspace = a[1:], gpu.empty(512, np.uint8)
        self.leading, self.alignment = LEADING, 4

    def solve(self, product):
        sizes = M, N, K, self.leading, self.alignment
        return product(self.a, self.b, self.c, self.d, self.bias, *sizes, self.workspace)


def test_a_product(gpu, product):
    problem = Problem(gpu)
    assert problem.solve(product) == 0
    a, b, c, _, bias = (values.astype(float) for values in problem.values)
    expected = b @ a[1:].reshape(2, M, LEADING)[..., :K].transpose(0, 2, 1) + c + bias
    np.testing.assert_allclose(problem.d.numpy(), expected.clip(0), atol=1e-5)


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (lambda p: {"alignment": 16}, NOT_SUPPORTED, "less aligned than the preference said"),
        (lambda p: {"leading": K - 1}, INVALID_VALUE, "a leading dimension is less than the rows"),
        (lambda p: {"workspace": p.workspace[16:]}, INVALID_VALUE, "not aligned to 256 bytes"),
        (lambda p: {"d": p.b}, INVALID_VALUE, "D overlaps A or B"),
    ],
)
def test_refusals(simulator, product, capfd, change, status, message):
    problem = Problem(simulator)
    vars(problem).update(change(problem))
    assert problem.solve(product) == status
    assert message in capfd.readouterr().err
