"""What a GPU adds to a kernel's meaning: many threads, many programs, and ways to fail."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

from edgekern.emit.tile.cuda.kernel import render_cuda_kernel
from edgekern.errors import CompilationError, UnsupportedLanguageConstruct
from edgekern.frontend.loader import load_module
from language import test_reports
from support.cuda_kernels import Case, as_dtype, as_float64, build
from support.gpu import DeviceError
from support.triton_oracle import kernel_source
from tile import test_memory_order as order

KERNELS = load_module(Path(__file__).with_name("kernels") / "threads.py")
FOLDS = [(16, 64, 4), (64, 4, 8), (2, 512, 2)]
TALLIES = ["int32", "int64", "float16", "bfloat16", "float32", "float64"]
F16, F32, I32 = (np.zeros(1, dtype) for dtype in (np.float16, np.float32, np.int32))


def small(dtype, *shape):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def case(kernel, *args, **options):
    """Its arrays do not overlap."""
    return Case(kernel, *(a.copy() if isinstance(a, np.ndarray) else a for a in args), **options)


@pytest.fixture(scope="module")
def cases(session_gpu, tmp_path_factory):
    size, anything = order.SIZE, {"facts": None, "num_warps": 2}
    cases = {
        "overlapping": Case(order.overlapping, F32, F32, size, num_warps=4),
        "carried": case(order.carried, F32, F32, 5, size, **anything),
        "masked": case(order.masked, F32, F32, 0, 0, 0, size, **anything),
        "two_stores": case(order.two_stores, F32, F32, 0, 0, size, **anything),
        "products": case(order.products, F32, F32, F32, 32, 128, 16),
        "extremes": case(test_reports.extremes, F32, num_warps=2),
        **{s: case(KERNELS.folds, I32, I32, *s[:2], num_warps=s[2]) for s in FOLDS},
        **{t: case(KERNELS.tally, *[as_dtype(F32, t)[0]] * 3, num_warps=2) for t in TALLIES},
        **{n: case(KERNELS.batched, F16, F16, F32, n) for n in (2, 8)},
        "huge": case(KERNELS.huge, F32, F32, 256, num_warps=4),
        "paged": case(KERNELS.paged, F16, F16, I32, I32, F32, 2, 2),
        "powers": case(KERNELS.powers, F16, 3),
        "remainders": case(KERNELS.remainders, F32, I32, F32, 16, 256, num_warps=1),
        "wrapped": case(KERNELS.wrapped, F32, I32, F32, 0, 2, 16, facts=None, num_warps=1),
        "grouped": case(KERNELS.grouped, F32, F32, 2, 16, num_warps=1),
        "divide": case(KERNELS.divide, F32, F32, F32, F32, 256),
        "locked": case(KERNELS.locked, I32, I32, I32, 256, num_warps=4),
        "guarded": case(KERNELS.guarded, F32, F32, 5, 1.0, 512, checked=True),
        "ids": case(KERNELS.ids, I32),
    }
    return build(session_gpu, tmp_path_factory.mktemp("threads"), cases)


@pytest.fixture
def on_cuda(gpu, cases, monkeypatch):
    for name in ("overlapping", "carried", "masked", "two_stores", "products"):
        monkeypatch.setattr(order, name, cases[name])


def test_each_operation_ends_before_the_next_begins(on_cuda):
    order.test_a_store_never_changes_an_earlier_load({})
    order.test_products_accumulate_in_place_without_losing_a_value((32, 128, 16))
    for n in (0, 5):
        order.test_carried_tiles_are_assigned_all_at_once({}, n)
    for gap in (-31, 0, 8):
        order.test_of_two_stores_the_later_wins({}, 32, gap)


@pytest.mark.parametrize("start", [0, 5, -16, 2**31 - 20])
@pytest.mark.parametrize(("limit", "stride"), [(13, 1), (32, 1), (32, 3), (2**31 - 1, 1)])
def test_masks(on_cuda, start, limit, stride):
    order.test_masks_become_limits_only_where_that_is_right({}, start, limit, stride)


@pytest.mark.parametrize("shape", FOLDS)
def test_folds_across_registers_lanes_and_warps(gpu, cases, shape):
    x = small(np.int32, *shape[:2])
    _, out = cases[shape].run((1,), x, np.zeros((4, *x.shape), np.int32))
    scanned = x.copy()
    for column in reversed(range(x.shape[1] - 1)):
        scanned[:, column] += scanned[:, column + 1] * np.where(x[:, column] < 0, -1, 1)
    reduced = x - x.max(0) + (x.sum(1) * x.argmin(1))[:, None]
    np.testing.assert_array_equal(out, [reduced, x.cumsum(0), scanned, -np.sort(-x, 0)])


def test_a_tile_may_be_larger_than_registers_and_shared_memory(gpu, cases):
    x = small(np.float32, 256, 256)
    _, out = cases["huge"].run((1,), x, np.zeros_like(x))
    np.testing.assert_array_equal(out, x.T + x - x.sum(1, keepdims=True))


@pytest.mark.parametrize("batch", [2, 8])
def test_batches_of_products(gpu, cases, batch):
    a, b = small(np.float16, 2, batch, 32, 32)
    *_, out = cases[batch].run((1,), a, b, np.zeros(a.shape, np.float32))
    first = a.astype(float) @ b.swapaxes(1, 2)
    np.testing.assert_array_equal(out, b @ np.fmod(first, 5) + first)


def test_factors_are_fetched_ahead_through_tables(gpu, cases):
    a, b = small(np.float16, 2, 4, 32, 32)
    pages, rows = np.array([2, 0, 3, 1], np.int32), np.arange(32, dtype=np.int32) * 5 % 32
    out = cases["paged"].run((1,), a, b, pages, rows, np.ones((5, 32, 32), np.float32), 5, 4)[4]
    terms = a[:, rows].astype(float) @ b[pages] + pages[:, None, None]
    np.testing.assert_array_equal(out, [terms[: 4 - turn].sum(0) for turn in range(5)])
    assert cases["paged"].kernel.definition.count("copy_async<16>") == 4


def test_a_factor_that_the_loop_writes_is_not_fetched_ahead(gpu, cases):
    x = small(np.float16, 4, 16, 16)
    after, _ = cases["powers"].run((1,), x, 3)
    for step in range(3):
        x[step + 1] = np.fmod(x[step] @ x[step], 3)
    np.testing.assert_array_equal(after, x)


def test_remainders_and_hints_widen_only_the_accesses_that_are_contiguous(gpu, cases):
    x, i = np.arange(512, dtype=np.float32), np.arange(256)
    arguments = x, np.array([24], np.int32), np.zeros((5, 256), np.float32), 16
    out = cases["remainders"].run((1,), *arguments)[2]
    wanted = [16 + np.fmod(i - 32, 16), np.where(i <= 16, (i + 2) % 16, -1), 24 + i]
    wanted += [np.maximum(i - 1, 0), np.where(i < 32, i // 2 * 4, 0) + i % 2]
    np.testing.assert_array_equal(out, wanted)
    assert cases["remainders"].kernel.definition.count("load_global<float, 4>") == 1


@pytest.mark.parametrize(("start", "divisor"), [(32, 32), (-32, 32), (32, -32)])
def test_negative_dividends(gpu, cases, start, divisor):
    x, i = np.arange(128, dtype=np.float32), np.arange(128)
    arguments = x, np.array([-2, -3], np.int32), np.zeros((5, 2, 128), np.float32)
    out = cases["wrapped"].run((1,), *arguments, start, divisor, 16)[2]
    dividends = np.array([start, -32, -48, 64 // divisor * 16, ~16 * 16])[:, None] + i
    np.testing.assert_array_equal(out[:, 0], 16 + np.fmod(dividends, 16))
    np.testing.assert_array_equal(out[:, 1], np.where(np.trunc(dividends / 16) % 2, -1, i))


def test_a_quotient_by_a_difference_is_trusted_but_guarded(simulator, cases):
    grouped, x = cases["grouped"], np.arange(128, dtype=np.float32)
    assert "load_global<float, 4>" in grouped.kernel.definition
    np.testing.assert_array_equal(grouped.run((1,), x, x.copy(), 2, 16)[1], 16 + x % 16)
    with pytest.raises(DeviceError, match="trap"):
        grouped.run((2,), x, x.copy(), 0, 16)


def test_division(gpu, cases):
    special = np.array([0, -0.0, 1, -3, np.inf, np.nan, 3e38, 1e38, 1e-38, 1e-44], np.float32)
    a, b = np.random.default_rng(0).integers(0, 2**32, (2, 4096), np.uint32).view(np.float32)
    a[:100], b[:100] = np.repeat(special, 10), np.tile(special, 10)
    *_, quick, precise = cases["divide"].run((16,), a, b, np.zeros_like(a), np.zeros_like(a))
    with np.errstate(all="ignore"):
        wanted = a / b
    np.testing.assert_array_equal(precise, wanted)
    is_number = ~np.isnan(wanted)
    np.testing.assert_array_equal(~np.isnan(quick), is_number)
    assert np.abs(quick.view(np.int32) - wanted.view(np.int32).astype(int))[is_number].max() <= 2


@pytest.mark.parametrize("dtype", TALLIES)
def test_atomics_of_many_programs(gpu, cases, dtype):
    x, values = as_dtype(small(int, 9, 16), dtype)
    blanks = (as_dtype(np.full(shape, 3), dtype)[0] for shape in (32, x.shape))
    _, cells, tickets = (as_float64(a, dtype) for a in cases[dtype].run((9,), x, *blanks))
    np.testing.assert_array_equal(cells[:4], 3 + values.reshape(-1, 4).sum(0))
    if "16" not in dtype:
        largest = [values[:, lane:11:4].max(initial=3) for lane in range(4)]
        np.testing.assert_array_equal(cells[4:9], [*largest, values.sum(1).min(initial=3)])
        np.testing.assert_array_equal(np.sort(tickets, 0).T, [np.arange(3, 12)] * 16)
    if "int" in dtype:
        either, odd = np.bitwise_or.reduce(x.max(1)), np.bitwise_xor.reduce(x, None)
        np.testing.assert_array_equal(cells[9:12], [3 | either, 3 ^ odd, 2])


def test_a_lock_guards_a_whole_tile(gpu, cases):
    lock, total, count = cases["locked"].run((6,), I32.copy(), np.zeros(256, np.int32), I32.copy())
    assert (lock.item(), count.item(), set(total)) == (0, 6, {3 * 255})


def test_the_first_failure_is_reported(gpu, cases):
    guarded, values = cases["guarded"], np.arange(1500, dtype=np.float32)
    x, out = gpu.array(values), gpu.empty(1500, np.float32)

    def failure(*arguments):
        outcome = guarded.launch((4,), arguments)
        assert not outcome.error
        message = outcome.fault and guarded.kernel.sites[outcome.fault - 1].message
        return message, outcome.id[0], outcome.stray

    assert failure(x, out, 1500, 600.0) == ("too large", 1, 0)
    assert failure(x, out, 2000, 1e9) == ("out-of-bounds load", 2, x.pointer + 6000)
    assert failure(x, out[:701], 1500, 1e9) == ("out-of-bounds store", 1, out.pointer + 2804)
    assert failure(x, out, 1500, 1e9) == (0, 0, 0)
    np.testing.assert_array_equal(out.numpy()[:1024], np.tile(values[:512] - 511, 2))


def test_a_kernel_that_can_fail_can_be_captured(gpu, cases):
    x, out = gpu.array(np.arange(4, dtype=np.float32)), gpu.empty(4, np.float32)
    stream, graph, replay = gpu.stream(), ctypes.c_void_p(), ctypes.c_void_p()
    gpu.call("cudaStreamBeginCapture", stream, 0)
    assert not cases["guarded"].launch((1,), (x, out, 4, 9.0), stream).error
    gpu.call("cudaStreamEndCapture", stream, ctypes.byref(graph))
    gpu.call("cudaGraphInstantiateWithFlags", ctypes.byref(replay), graph, 0)
    gpu.call("cudaGraphLaunch", replay, stream)
    assert out.numpy().tolist() == [-3, -2, -1, 0]


@pytest.mark.parametrize(
    "function", ["cudaMallocAsync", "cudaLaunchKernel", "cudaStreamSynchronize"]
)
def test_what_cuda_refuses_comes_back(simulator, cases, function):
    x = simulator.array(F32)
    simulator.fail(function, 2)
    assert cases["guarded"].launch((1,), (x, x, 1, 9.0)).error


def test_a_grid_may_be_empty_or_beyond_the_limits(gpu, cases):
    blank = np.zeros(3, np.int32)
    for grid in ((0, 65537), (1, 0), (1, 65537, 0)):
        assert not cases["ids"].run(grid, blank)[0].any()
    assert cases["ids"].run((1, 65537), blank)[0].tolist() == [131071, 131072, 131073]


def test_printing(gpu, cases, monkeypatch, capfd):
    class Flushing:
        def readouterr(self):
            ctypes.CDLL(None).fflush(None)
            return capfd.readouterr()

    monkeypatch.setattr(test_reports, "extremes", cases["extremes"])
    test_reports.test_printing_and_the_indices_of_extremes_among_nans(Flushing())


BIG_DOT = """
i = tl.arange(0, 256)
tile = tl.load(x + i[:, None] * 256 + i[None, :])
tl.store(x, tl.sum(tl.dot(tile, tile)))
"""
WIDE_COMBINER = "@triton.jit\ndef wide(a, b):\n    return a + tl.sum(tl.full((2,), b, b.dtype))\n"


@pytest.mark.parametrize(
    ("body", "options", "error", "words"),
    [
        (BIG_DOT, {}, CompilationError, "bytes of shared memory"),
        ("pass", {"num_warps": 3}, CompilationError, "num_warps must be a power of two"),
        (
            "tl.store(x, tl.reduce(tl.load(x + tl.arange(0, 8)), 0, wide))",
            {},
            UnsupportedLanguageConstruct,
            r"kernel.py:5:.* a combining function that makes a tile",
        ),
    ],
)
def test_refusals(tmp_path, body, options, error, words):
    (tmp_path / "kernel.py").write_text(kernel_source("x", body, WIDE_COMBINER))
    refused = Case(load_module(tmp_path / "kernel.py").kernel, F32, **options)
    with pytest.raises(error, match=words):
        render_cuda_kernel(refused.module, "refused", refused.options)
