"""The language's own tests against Triton, with the CUDA back end in the CPU's place.

Each runs twice: first only as far as its launch, so that one run of nvcc can compile them all.
"""

import contextlib
import copy
import itertools

import pytest

from edgekern.frontend.loader import load_module
from language import test_constructs, test_library, test_operators, test_random_programs
from support.cuda_kernels import Case, build
from support.triton_oracle import Oracle

CHOSEN = {
    test_constructs.test_construct: [
        (module, name) for module, names in test_constructs.CONSTRUCTS.items() for name in names
    ],
    test_constructs.test_matmul: ["float16", "float32"],
    test_constructs.test_attention: None,
    test_constructs.test_normalization_and_dropout: None,
    test_library.test_shapes: ["int8"],
    test_library.test_reductions: ["int64", "float16"],
    test_library.test_scans_sorting_and_combining_functions: ["float32"],
    test_library.test_picking_and_counting: ["float32"],
    test_library.test_dot: ["int8", "float16", "float64"],
    test_library.test_math: ["float32", "float64"],
    test_library.test_hints_grid_helpers_and_random_numbers: None,
    test_library.test_loads_and_stores: ["bool", "float16", "float64"],
    test_library.test_block_pointers: None,
    test_operators.test_integer_operators: ["int8", "uint64"],
    test_operators.test_float_operators: ["float16", "bfloat16", "float64"],
    test_operators.test_bool_operators: None,
    test_operators.test_mixed_dtypes_and_literals: None,
    test_random_programs.test_random_program: range(6),
}
TESTS = {
    "-".join([test.__name__.removeprefix("test_"), *map(str, arguments)]): (test, arguments)
    for test, choices in CHOSEN.items()
    for choice in choices or [()]
    for arguments in [choice if isinstance(choice, tuple) else (choice,)]
}


class Launched(Exception):
    pass


class Recorder(Oracle):
    def __init__(self, warps):
        self._warps = warps

    def both(self, path, name, grid, *args, options=None, **kwargs):
        kwargs = {"num_warps": self._warps, "checked": (options or {}).get("checked")} | kwargs
        self.case = Case(getattr(load_module(path), name), *copy.deepcopy(args), **kwargs)
        raise Launched


class CudaOracle(Oracle):
    def both(self, path, name, grid, *args, options=None, **kwargs):
        return self.case.run(grid), self.ask("launch", str(path), name, grid, args, kwargs)


def call(name, oracle, folder):
    test, arguments = TESTS[name]
    file = [folder / f"{name.replace('-', '_')}.py"] * ("file" in test.__code__.co_varnames)
    test(oracle, *file, *arguments)


@pytest.fixture(scope="module")
def oracle():
    with contextlib.closing(CudaOracle()) as oracle:
        yield oracle


@pytest.fixture(scope="module")
def cases(session_gpu, tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("language"), {}
    # Their tiles are small, so these give layouts with many registers and with idle threads.
    for name, warps in zip(TESTS, itertools.cycle((2, 1, 4))):
        recorder = Recorder(warps)
        with pytest.raises(Launched):
            call(name, recorder, folder)
        found[name] = recorder.case
    return build(session_gpu, folder, found)


@pytest.mark.parametrize("name", TESTS)
def test_it_agrees_with_triton(gpu, oracle, cases, tmp_path, name):
    oracle.case = cases[name]
    call(name, oracle, tmp_path)
