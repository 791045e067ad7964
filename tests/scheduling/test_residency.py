"""Which weights stream, and how well their transfers are hidden."""

from dataclasses import replace

import pytest

from edgekern.errors import LoweringException
from edgekern.graph.streaming.nodes import Start, StartRows
from edgekern.graph.values import Space, Tensor
from edgekern.model import ScalarType
from support.step_graphs import (
    TABLE_ROWS,
    activation,
    layers,
    lookup,
    model_of,
    scheduled,
    weight,
    work,
)

X = activation("x", 64)


def starts(streamed):
    return [node for node in streamed.model.nodes() if isinstance(node, Start)]


def test_nothing_streams_if_all_fits():
    model = layers(10)
    size = scheduled(model, "memory_budget=1MiB").peak_fast_bytes
    assert not starts(scheduled(model, f"memory_budget={size}"))
    assert starts(scheduled(model, f"memory_budget={size - 1}"))


@pytest.mark.parametrize("budget", [12 << 10, 40 << 10, 80 << 10])
def test_transfers_as_long_as_the_steps_are_hidden(budget):
    model = layers(100, 1024, seconds=1e-3)
    plain = scheduled(model, f"memory_budget={budget}", "max_hoists=0", "max_sinks=0")
    assert plain.exposed_after == plain.exposed_before
    assert plain.resident_bytes[Space.MAIN] > 0.6 * budget
    streamed = scheduled(
        model, f"memory_budget={budget}", f"transfer_rate={10 * plain.transfer_bytes}"
    )
    assert streamed.transfer_bytes == plain.transfer_bytes
    assert streamed.exposed_before == pytest.approx(0.1, rel=0.01)
    assert streamed.exposed_after < 0.05 * streamed.exposed_before


def test_a_table_is_the_first_to_leave_and_only_its_rows_are_fetched():
    ids = Tensor.dense("ids", ScalarType.Long, [3])
    rows = lookup("rows", weight("table", TABLE_ROWS, 256), ids, is_masked=False)
    model = model_of([ids], [rows, work("use", rows.output, weight("w", 30_000))])
    (start,) = starts(scheduled(model, "memory_budget=33000"))
    assert isinstance(start, StartRows)
    assert (start.indices, start.output.nbytes) == (ids, 3 * 256)


def test_equal_weights_count_once_and_the_most_used_stay():
    shared, nodes = weight("shared", 1024), []
    for i in range(20):
        nodes += work(f"a{i}", X, replace(shared)), work(f"b{i}", X, weight(f"w{i}", 1024))
    streamed = scheduled(model_of([X], nodes), "memory_budget=8000")
    assert streamed.resident_bytes[Space.MAIN] >= 1024
    assert "shared" not in {start.source.name for start in starts(streamed)}


def test_neighbouring_steps_share_one_transfer():
    shared = weight("shared", 1024)
    model = model_of([X], [work(f"a{i}", X, shared) for i in range(5)])
    assert len(starts(scheduled(model, "stream_weights=1"))) == 1


def test_the_budget_holds_the_scratch_of_so_many_threads():
    model = model_of([X], [work("a", X, weight("w", 1024), scratch_bytes=4096)])
    assert scheduled(model, "memory_budget=6k").peak_fast_bytes > 5 << 10
    with pytest.raises(LoweringException, match=r"6144 bytes is too small.* works is 9343"):
        scheduled(model, "memory_budget=6k", "stream_threads=2")
