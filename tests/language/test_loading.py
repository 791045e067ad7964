"""Files that import `triton`, with and without it; decorators; and fingerprints."""

import os
import sys

import pytest

import edgekern
import edgekern.language as tl
from edgekern.errors import CompilationError
from edgekern.frontend.loader import dependencies, load_module
from support.tools import run, write
from support.triton_oracle import kernel_source, triton_environment

MAIN = """
import triton.language.extra.cuda.libdevice as libdevice
import triton.language.core as core
from triton.runtime import driver
from triton.tools.tensor_descriptor import TensorDescriptor
from shared import sizes
from .steps import step
@triton.testing.perf_report(triton.testing.Benchmark(x_names=["size"]))
def benchmark(size):
    return triton.testing.do_bench(driver.active)
"""
STEPS = """
import dataclasses, triton
from triton.language import constexpr
GAIN = constexpr(2)
UNUSED = constexpr(7)
@dataclasses.dataclass
class Options:
    fast: "bool" = True
@triton.constexpr_function
def squared(a):
    return a * a
@triton.jit
def step(a, shift=1):
    return a * squared(GAIN) + shift
"""


@pytest.fixture
def project(tmp_path):
    write(tmp_path / "shared/sizes.py", "BLOCK = 4\n")
    write(tmp_path / "steps.py", STEPS)
    body = "tl.store(x, libdevice.tanh(step(tl.load(x) * sizes.BLOCK)))"
    return write(tmp_path / "main.py", kernel_source("x", body, MAIN))


def test_a_load_reports_its_files_and_leaves_nothing_behind(project):
    real_triton = sys.modules.get("triton")  # torch imports it, if it is installed.
    files = {path.name for path in dependencies(load_module(project))}
    assert files == {"main.py", "steps.py", "sizes.py"}
    assert not {"steps", "shared"} & sys.modules.keys()
    assert sys.modules.get("triton") is real_triton
    assert not list(project.parent.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("name", "old", "new", "changes"),
    [
        ("steps.py", "constexpr(2)", "constexpr(2.0)", True),
        ("steps.py", "a * a", "a + a", True),
        ("steps.py", "shift=1", "shift=2", True),
        ("shared/sizes.py", "4", "8", True),
        ("steps.py", "constexpr(7)", "constexpr(8)", False),
    ],
)
def test_the_fingerprint_follows_what_the_kernel_reads(project, name, old, new, changes):
    before = load_module(project).kernel.function.fingerprint()
    file = project.parent / name
    file.write_text(file.read_text().replace(old, new))
    assert (load_module(project).kernel.function.fingerprint() != before) == changes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ndef f(:\n", r"kernel.py:2:7: error: invalid syntax"),
        ("if True:\n    1 / 0\n", r"kernel.py:2:5: error: ZeroDivisionError"),
        ("import triton.experimental\n", r"kernel.py:1:1: .*stand for 'triton.experimental'"),
        ("import triton\ntriton.testing.do_bench(0)", r"py:2:1: .*for 'triton.testing.do_bench'"),
        ("raise SystemExit(3)\n", r"kernel.py:1:1: error: SystemExit"),
        (None, r"kernel.py: error: cannot read it: No such file"),
    ],
)
def test_a_file_that_does_not_run(file, text, message):
    if text:
        file.write_text(text)
    with pytest.raises(CompilationError, match=message):
        load_module(file)


def test_decorators_apply_from_the_outside_in():
    configs = [edgekern.Config({"BLOCK": size}, num_warps=2) for size in (64, 8, 4)]

    def fitting(configs, arguments, **_):
        return [config for config in configs if config.kwargs["BLOCK"] <= arguments["n"]]

    @edgekern.autotune(configs, ["n"], {"early_config_prune": fitting})
    @edgekern.heuristics({"STEPS": lambda given: edgekern.cdiv(given["n"], given["BLOCK"])})
    @edgekern.jit
    def kernel(n, BLOCK: tl.constexpr, STEPS: "tl.constexpr", num_warps=0):
        pass

    assert kernel.function.constexpr_names == {"BLOCK", "STEPS"}
    completed = kernel.with_options({"n": 20, "num_stages": 2})
    assert completed.items() >= {"BLOCK": 8, "STEPS": 3, "num_warps": 2, "num_stages": 2}.items()
    with pytest.raises(CompilationError, match="'BLOCK' is given by both"):
        kernel.with_options({"n": 20, "BLOCK": 4})
    assert [edgekern.next_power_of_2(n) for n in (0, 1, 5, tl.constexpr(8))] == [0, 1, 8, 8]


WITH_REAL_TRITON = """
import numpy as np, edgekern
import triton, triton.language as tl
from triton.language import maximum, float64, PropagateNan
from triton.language.extra import libdevice

GAIN = tl.constexpr(3)

@triton.jit
def helper(a, KIND: tl.constexpr):
    return maximum(a.to(KIND), 1, PropagateNan.ALL) * GAIN + tl.sum(a) + triton.cdiv(5, 2)

def plain(x, BLOCK: tl.constexpr, KIND: tl.constexpr = float64):
    i = tl.arange(0, BLOCK)
    tl.store(x + i, libdevice.trunc(helper(tl.load(x + i), KIND)))

tuned = triton.autotune([triton.Config({"BLOCK": 4})], key=[], do_bench=print)(
    triton.heuristics({"KIND": lambda _: tl.float32})(triton.jit(plain))
)
for kernel, constants in [(plain, {"BLOCK": 4}), (tuned, {})]:
    x = np.arange(4, dtype=np.float32)
    edgekern.jit(kernel)[(1,)](x, **constants)
    print(x.tolist())
"""


def test_objects_of_an_installed_triton_stand_for_ours(file):
    file.write_text(WITH_REAL_TRITON)
    environment = triton_environment(EDGEKERN_CACHE_DIR=os.environ["EDGEKERN_CACHE_DIR"])
    assert run(sys.executable, file, env=environment).stdout == "[12.0, 12.0, 15.0, 18.0]\n" * 2
