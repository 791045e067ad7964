"""Each of the simulator's checks passes a sound kernel, and catches its faulty twin."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

from support.gpu import DeviceError


@pytest.fixture(scope="module")
def built(session_gpu, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    source = Path(__file__).with_name("kernels.cu")
    return session_gpu.build(folder / "kernels.so", source, "--keep", f"--keep-dir={folder}")


@pytest.fixture(scope="module")
def launch(session_gpu, built):
    return session_gpu.kernels(built.with_suffix(".ptx").read_text())


@pytest.mark.parametrize(
    ("name", "threads", "message"),
    [
        ("wide_load", 1, "cudaErrorMisalignedAddress"),
        ("past_the_end", 64, "out of bounds at offset 256 of an allocation of 256 bytes"),
        ("past_shared", 64, "out of bounds at offset 256 of 256 bytes of shared memory"),
        ("read_after_write", 64, "a race: .* of shared memory"),
        ("write_after_read", 64, "thread 63 writes offset 0 of shared memory, which other threads"),
        ("within_a_warp", 64, "thread 0 reads offset 4 of shared memory, which thread 1 wrote"),
        ("global_race", 64, "a race: .* of an allocation"),
        ("early_use", 64, "a cp.async that nobody has waited for"),
        ("absent_lanes", 64, "warp 0 hangs: only lanes 0xffff"),
        ("two_barriers", 32, "the lanes of warp 0 are at different barriers"),
        ("stale_cache", 1, "the read-only cache would be stale"),
        ("asserts", 1, "cudaErrorAssert.*Assertion `!faulty` failed"),
        ("traps", 1, "the kernel trapped, in block .0, 0, 0. of traps"),
    ],
)
def test_faults(simulator, launch, name, threads, message):
    data = simulator.array(np.arange(64, dtype=np.int32))
    launch(name, 1, threads, data, np.int32(0))
    simulator.synchronize()
    launch(name, 1, threads, data, np.int32(1))
    with pytest.raises(DeviceError, match=message) as first:
        simulator.synchronize()
    with pytest.raises(DeviceError) as later:
        simulator.empty(1, np.int32)
    assert later.value.code == first.value.code


def test_blocks_that_overlap_race(simulator, launch):
    data = simulator.array(np.arange(65, dtype=np.int32))
    launch("copy", 64, 1, data[1:], data, np.int32(1))
    with pytest.raises(DeviceError, match="which another block wrote"):
        simulator.synchronize()
    simulator.reset()
    simulator.allow_races()
    launch("copy", 64, 1, data[1:], data, np.int32(1))
    simulator.synchronize()


def test_large_shared_memory_needs_opting_in(simulator, built):
    assert ctypes.CDLL(str(built)).launch_with_shared(48 * 1024 + 1) == 1


def test_host_memory_is_out_of_reach(simulator, launch):
    host = np.zeros(1, np.int32)
    launch("past_the_end", 1, 1, np.uint64(host.ctypes.data), np.int32(0))
    with pytest.raises(DeviceError, match=r"IllegalAddress.*out of bounds"):
        simulator.synchronize()


def test_fresh_memory_is_poisoned(simulator, launch):
    assert np.isnan(simulator.empty(3, np.float32).numpy()).all()
    data = simulator.array(np.int32([0]))
    launch("fresh_shared", 1, 1, data, np.int32(20_000), shared=100_000)
    assert data.numpy() == [-1]


@pytest.mark.parametrize(
    ("grid", "block", "shared"), [(1, 1025, 0), (0, 1, 0), ((1, 65536), 1, 0), (1, 1, 200_000)]
)
def test_limits(simulator, launch, grid, block, shared):
    with pytest.raises(DeviceError, match="cannot have"):
        launch("fresh_shared", grid, block, np.uint64(0), np.int32(0), shared=shared)


@pytest.mark.parametrize(("stride", "sectors"), [(1, 4), (2, 8), (8, 32), (0, 1)])
def test_sectors(simulator, launch, stride, sectors):
    data, out = simulator.empty(256, np.int32), simulator.empty(32, np.int32)
    with simulator.counting() as counts:
        launch("copy", 1, 32, data, out, np.int32(stride))
    assert (counts.launches, counts.global_requests, counts.global_bytes) == (1, 2, 256)
    assert counts.global_sectors == sectors + 4


@pytest.mark.parametrize(("stride", "conflicts"), [(1, 0), (2, 1), (32, 31), (33, 0)])
def test_bank_conflicts(simulator, launch, stride, conflicts):
    data = simulator.empty(32, np.int32)
    with simulator.counting() as counts:
        launch("banks", 1, 32, data, np.int32(stride))
    assert (counts.shared_requests, counts.bank_conflicts) == (2, conflicts)


def collatz_steps(n):
    return 0 if n == 1 else 1 + collatz_steps(3 * n + 1 if n % 2 else n // 2)


def test_lanes_meet_again(gpu, launch):
    data = gpu.empty((2, 32, 6), np.uint32)
    launch("diverge", 1, 64, data)
    steps = np.reshape([collatz_steps(n + 1) for n in range(64)], (2, 32))
    lane = np.arange(32)
    expected = np.broadcast_arrays(
        steps,
        steps[:, np.where(lane % 8 < 3, lane, lane - 3)],
        steps[:, np.where(lane < 27, lane + 5, lane)],
        (steps % 2 << lane).sum(1, keepdims=True),
        steps.max(1, keepdims=True),
        (steps > 20).sum(),
    )
    np.testing.assert_array_equal(data.numpy(), np.stack(expected, -1))


def test_a_lock_is_not_starved(gpu, launch):
    data = gpu.array(np.zeros(2, np.int32))
    launch("take_turns", 2, 40, data)
    assert data.numpy().tolist() == [0, 2 * sum(range(40))]


def test_a_library_from_nvcc_prints(simulator, built, capfd):
    assert ctypes.CDLL(str(built)).launch_from_host() == 0
    assert capfd.readouterr().out == f"5  1.50 text {2**40}%\n"
