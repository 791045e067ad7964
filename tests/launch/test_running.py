import inspect
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import edgekern
import edgekern.language as tl
from edgekern.errors import ConfigError, InvalidCxxCompiler, KernelError
from edgekern.toolchain.compiler import Compiler
from support.tools import require_tool

OFFSET = tl.constexpr(1)


@edgekern.jit
def count_visits(visits):
    plane = tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)
    tl.atomic_add(visits + plane * tl.num_programs(0) + tl.program_id(0), 1)


@edgekern.jit
def copy(source, target, shift):
    i = tl.program_id(0) * 4 + tl.arange(0, 4)
    values = tl.load(source + i + shift)
    tl.store(target + i, values)


@edgekern.jit
def offset():
    return OFFSET


def line_of(text):
    lines, _ = inspect.getsourcelines(sys.modules[__name__])
    return next(number for number, line in enumerate(lines, 1) if line.strip().startswith(text))


def failure_of(launch):
    with pytest.raises(KernelError) as caught:
        launch()
    (diagnostic,) = caught.value.diagnostics
    return diagnostic


@pytest.mark.parametrize("threads", [1, 3])
def test_each_program_runs_once(threads):
    visits = np.zeros((5, 7, 11), np.int32)
    count_visits[(11, 7, 5)](visits, threads=threads)
    assert (visits == 1).all()


def test_threads_run_at_the_same_time(monkeypatch):
    @edgekern.jit
    def meet(arrived, seen):
        tl.atomic_add(arrived, 1)
        patience = 1_000_000_000
        while (tl.atomic_add(arrived, 0) < 2) & (patience > 0):
            patience -= 1
        tl.store(seen + tl.program_id(0), tl.atomic_add(arrived, 0))

    monkeypatch.setenv("EDGEKERN_THREADS", "2")
    seen = np.zeros(2, np.int32)
    meet[(2,)](np.zeros(1, np.int32), seen)
    assert seen.tolist() == [2, 2]


def test_python_threads_can_share_a_kernel():
    def work(_):
        visits = np.zeros(1000, np.int32)
        for _ in range(50):
            count_visits[(1000,)](visits, threads=2)
        return (visits == 50).all()

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(work, range(3)))


def test_a_forked_child_gets_threads_of_its_own():
    visits = np.zeros(64, np.int32)
    count_visits[(64,)](visits, threads=2)
    if (child := os.fork()) == 0:
        try:
            count_visits[(64,)](visits, threads=2)
        finally:
            os._exit(int(visits.min()))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


def test_a_grid_that_is_too_large():
    with pytest.raises(KernelError, match="too large"):
        count_visits[(2**31 - 1,) * 3](np.zeros(1, np.int32))


def test_a_stray_load_is_reported_where_it_stands():
    source, target = np.zeros(8, np.float32), np.zeros(8, np.float32)
    copy[(2,)](source, target, 0, checked=True)
    diagnostic = failure_of(lambda: copy[(2,)](source, target, 1, checked=True))
    assert diagnostic.location.path == __file__
    assert diagnostic.location.line == line_of("values = tl.load")
    assert "program (1, 0, 0)" in diagnostic.message
    assert "offset 8 of 'source', which has the offsets 0 to 7" in diagnostic.message
    before = failure_of(lambda: copy[(2,)](source, target, -2, checked=True))
    assert "offset -2 of 'source'" in before.message


def test_a_stray_store_is_stopped_even_inside_another_argument(monkeypatch):
    monkeypatch.setenv("EDGEKERN_CHECKED", "1")
    memory = np.arange(14, dtype=np.float32)
    diagnostic = failure_of(lambda: copy[(2,)](memory[6:], memory[:6], 0))
    assert diagnostic.location.line == line_of("tl.store(target")
    assert "offset 6 of 'target'" in diagnostic.message
    assert memory[6:].tolist() == list(range(6, 14))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_failed_assertion(threads):
    @edgekern.jit
    def require_positive(x):
        tl.device_assert(tl.load(x + tl.program_id(0)) > 0, "x must be positive")

    x = np.ones(40, np.float32)
    require_positive[(40,)](x, threads=threads)
    x[33] = -1
    diagnostic = failure_of(lambda: require_positive[(40,)](x, threads=threads))
    assert diagnostic.location.line == line_of("tl.device_assert")
    assert "program (33, 0, 0)" in diagnostic.message
    assert "x must be positive" in diagnostic.message


def test_a_parameter_can_have_an_options_name():
    @edgekern.jit
    def store(out, threads):
        tl.store(out, threads)

    out = np.zeros(1, np.int32)
    store[(1,)](out, threads=-5)
    assert out[0] == -5


@pytest.mark.parametrize("keywords", [{}, {"num_warps": 4}])
def test_a_rebound_global_is_noticed(monkeypatch, keywords):
    @edgekern.jit
    def store(out):
        tl.store(out, offset())

    out = np.zeros(1, np.int32)
    store[(1,)](out)
    assert out[0] == 1
    monkeypatch.setitem(globals(), "OFFSET", tl.constexpr(2))
    store[(1,)](out, **keywords)
    assert out[0] == 2


def test_other_values_and_a_second_definition_compile_nothing(monkeypatch):
    def define():
        @edgekern.jit
        def store(out, value):
            tl.store(out, value)

        return store

    out, first = np.zeros(1, np.int32), define()
    first[(1,)](out, 1)
    monkeypatch.setattr(Compiler, "run", lambda *_: pytest.fail("the compiler ran"))
    for kernel, value in [(first, 16), (first, 0), (define(), 7)]:
        kernel[(1,)](out, value)
        assert out[0] == value


def test_the_dump_has_the_ir_after_each_pass_and_the_cpp(tmp_path):
    copy[(1,)](np.zeros(4, np.float32), np.zeros(4, np.float32), 0, dump_dir=tmp_path)
    (folder,) = tmp_path.glob("copy*")
    first, *passes, cpp = sorted(folder.iterdir())
    assert (first.name, cpp.name) == ("00-front_end.ir", "kernel.cpp")
    assert passes
    assert all("store" in path.read_text() for path in (first, *passes))
    assert f"#line {line_of('values = tl.load')}" in cpp.read_text()


def test_cxx_picks_the_compiler(monkeypatch):
    visits = np.zeros(4, np.int32)
    monkeypatch.setenv("CXX", require_tool("clang++", "clang"))
    count_visits[(4,)](visits, isa="generic")
    assert (visits == 1).all()
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(InvalidCxxCompiler, match="no-such-compiler"):
        count_visits[(4,)](visits, isa="generic")


def test_where_the_cache_is(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("EDGEKERN_CACHE_DIR", str(tmp_path / "own"))
    assert edgekern.config.cache_dir == tmp_path / "own"
    monkeypatch.delenv("EDGEKERN_CACHE_DIR")
    assert edgekern.config.cache_dir == tmp_path / "xdg/edgekern"
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert edgekern.config.cache_dir == tmp_path / ".cache/edgekern"


def test_a_wrong_variable_is_named(monkeypatch):
    monkeypatch.setenv("EDGEKERN_CHECKED", "perhaps")
    with pytest.raises(ConfigError, match="EDGEKERN_CHECKED is 'perhaps'"):
        count_visits[(1,)](np.zeros(1, np.int32))
