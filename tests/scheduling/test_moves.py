"""Where starts and waits go, why they stop, and what each option changes."""

import pytest

from edgekern import config
from edgekern.errors import LoweringException
from edgekern.graph.streaming.ledger import Ledger
from edgekern.graph.streaming.moves import MOST_TRANSFERS, Stop
from edgekern.graph.streaming.nodes import Start, Wait
from support.step_graphs import (
    TABLE_ROWS,
    activation,
    layers,
    lookup,
    model_of,
    run,
    scheduled,
    weight,
    work,
)

MS = 1e-3
# A transfer of this size then takes 1 ms, and a little more.
SIZE, RATE = 1000, "transfer_rate=1000000"
STREAMED = "stream_weights=1", RATE
ROOMY = *STREAMED, "memory_budget=1MiB"
X = activation("x", 64)


def line(name, count, first=X, seconds=MS):
    """Steps without weights, each of which reads the one before."""
    nodes = []
    for i in range(count):
        nodes.append(work(f"{name}{i}", nodes[-1].output if nodes else first, seconds=seconds))
    return nodes


def order(streamed):
    """As in "+w a -w b", for the start of w, a step, the wait for w, and another step."""

    def word(node):
        if isinstance(node, Start):
            return f"+{node.output.name}"
        return f"-{node.buffer.name}" if isinstance(node, Wait) else node.kernel

    return " ".join(map(word, streamed.model.nodes())).removesuffix(" last")


def moves(streamed, is_hoist):
    (made,) = streamed.moves.values()
    return {move.start.output.name: move for move in made if move.is_hoist == is_hoist}


def late_weight():
    """Only moving the start can hide the transfer."""
    before = line("a", 12)
    return model_of([X], [*before, work("use", before[-1].output, weight("w", SIZE))])


def early_weight():
    """Only moving the wait can."""
    return model_of([X], [work("use", X, weight("w", SIZE)), *line("a", 12)])


PASSES = pytest.mark.parametrize(
    ("name", "model"), [("hoist", late_weight), ("sink", early_weight)]
)


def test_a_start_moves_until_the_overlap_is_three_times_its_transfer():
    streamed = scheduled(late_weight(), *ROOMY)
    assert "a7 +w a8 a9 a10 a11 -w use" in order(streamed)
    assert moves(streamed, is_hoist=True)["w"].stop is Stop.OVERLAP
    assert (streamed.exposed_before, streamed.exposed_after) == (pytest.approx(MS, rel=0.01), 0)


def test_a_wait_takes_its_reader_along():
    streamed = scheduled(early_weight(), *ROOMY)
    assert order(streamed).startswith("+w a0 a1 a2 a3 -w use a4")
    assert moves(streamed, is_hoist=True)["w"].stop is Stop.EDGE
    sink = moves(streamed, is_hoist=False)["w"]
    assert (sink.passed, sink.taken, sink.stop) == (4, 1, Stop.OVERLAP)


@PASSES
@pytest.mark.parametrize(
    ("setting", "passed"),
    [
        ("transfer_factor=1", 2),
        ("compute_factor=0.5", 7),
        ("extra_overlap=2", 7),
        ("extra_overlap=0", 3),
        ("uses_estimates=0", 12),
    ],
)
def test_the_estimates_decide_how_far_each_pass_goes(name, model, setting, passed):
    streamed = scheduled(model(), *ROOMY, f"{name}_{setting}")
    assert moves(streamed, name == "hoist")["w"].passed == passed


def test_the_rate_and_the_source_of_the_estimates_count():
    def passed(*settings):
        return moves(scheduled(late_weight(), *ROOMY, *settings), is_hoist=True)["w"].passed

    assert passed("transfer_rate=500000") == 7
    # By the model, steps on 64 bytes take next to no time.
    assert passed("stream_estimates=modelled") == 12


@PASSES
def test_without_a_budget_each_pass_has_its_allowed_growth(name, model):
    made = model()
    step = next(n for n in made.nodes() if n.kernel == ("a10" if name == "hoist" else "a1"))
    step.output.shape = (SIZE,)
    tight, loose = (scheduled(made, *STREAMED, f"{name}_memory_growth={g}") for g in (0.2, 1))
    assert moves(tight, name == "hoist")["w"].stop is Stop.MEMORY
    assert moves(loose, name == "hoist")["w"].stop is Stop.OVERLAP
    assert tight.peak_fast_bytes * 1.5 < loose.peak_fast_bytes


def rows_after(before, ids):
    rows = lookup("rows", weight("table", TABLE_ROWS, 250), ids.output, is_masked=True)
    return model_of([X], [*before, ids, rows])


def test_a_start_takes_along_what_computes_its_indices():
    streamed = scheduled(rows_after(line("a", 6), work("ids", X, size=4)), *ROOMY)
    assert order(streamed).startswith("a0 a1 ids loop +table.rows a2 a3 a4 a5 -table.rows")
    assert moves(streamed, is_hoist=True)["table.rows"].taken == 2


def test_a_dependency_that_cannot_move_stops_a_start():
    before = line("a", 12)
    tied = rows_after(before, work("ids", before[-1].output, size=4))
    with_effects = rows_after(before, work("ids", X, size=4, is_logged=True))
    for model in (tied, with_effects):
        move = moves(scheduled(model, *ROOMY), is_hoist=True)["table.rows"]
        assert (move.passed, move.stop) == (0, Stop.DEPENDENCY)


def small_then_large():
    before = line("a", 30)
    first = work("b", before[-1].output, weight("small", SIZE))
    return model_of([X], [*before, first, work("c", first.output, weight("large", 3 * SIZE))])


@pytest.mark.parametrize(
    ("settings", "stop", "steps"),
    [
        ((), Stop.OVERLAP, "a16 +small +large a17"),
        (("hoist_groups_transfers=0",), Stop.ORDER, "a25 +small +large a26"),
        (("hoist_groups_transfers=0", "hoist_passes_transfers=1"), Stop.EXPOSES, "+small +large"),
        (("hoist_passes_transfers=1", "hoist_uses_estimates=0"), Stop.EDGE, "+large +small a0"),
    ],
)
def test_a_start_that_meets_another(settings, stop, steps):
    streamed = scheduled(small_then_large(), *ROOMY, *settings)
    assert moves(streamed, is_hoist=True)["large"].stop is stop
    assert steps in order(streamed)


def test_a_start_passes_another_that_can_spare_the_time():
    before = [*line("a", 2), work("long", X, seconds=50 * MS)]
    first = work("b", before[-1].output, weight("small", SIZE))
    model = model_of([X], [*before, first, work("c", first.output, weight("large", 16 * SIZE))])
    assert "+large +small long" in order(scheduled(model, *ROOMY, "hoist_passes_transfers=1"))


@pytest.mark.parametrize(
    ("settings", "stop", "steps"),
    [
        ((), Stop.OVERLAP, "a15 -u b -v c"),
        (("sink_groups_transfers=0",), Stop.ORDER, "-u b -v c a1"),
        (("sink_groups_transfers=0", "sink_passes_transfers=1"), Stop.OVERLAP, "a0 -v c a1"),
    ],
)
def test_a_wait_that_meets_another(settings, stop, steps):
    uses = [work("b", X, weight("u", 5 * SIZE)), work("c", X, weight("v", SIZE // 10))]
    streamed = scheduled(model_of([X], [*uses, *line("a", 30)]), *ROOMY, "max_hoists=0", *settings)
    assert moves(streamed, is_hoist=False)["u"].stop is stop
    assert steps in order(streamed)


def test_no_more_transfers_are_in_flight_than_the_queue_holds():
    streamed = scheduled(layers(60, SIZE, seconds=0), *ROOMY)
    assert streamed.slots == MOST_TRANSFERS
    assert moves(streamed, is_hoist=True)["w59"].stop is Stop.QUEUE


@pytest.mark.parametrize("cap", [0, 1, 5])
@pytest.mark.parametrize("name", ["hoist", "sink"])
def test_a_cap_counts_moves(name, cap):
    nodes = [
        node
        for i in range(8)
        for node in (work(f"u{i}", X, weight(f"w{i}", SIZE)), *line(f"a{i}_", 9))
    ]
    other = "max_sinks=0" if name == "hoist" else "max_hoists=0"
    made = moves(
        scheduled(model_of([X], nodes), *ROOMY, other, f"max_{name}s={cap}"), name == "hoist"
    )
    assert sum(move.passed > 0 for move in made.values()) == cap
    assert Stop.CAP in {move.stop for move in made.values()}


def test_the_cross_check_finds_a_wrong_count(monkeypatch):
    monkeypatch.setattr(Ledger, "trade", lambda *_: None)
    streamed = scheduled(late_weight(), *ROOMY)
    assert run(streamed.model, streamed.arenas) == run(late_weight())
    with pytest.raises(LoweringException, match=r"bytes are live at step \d+ .* the scheduler has"):
        scheduled(late_weight(), *ROOMY, "check_schedule_memory=1")


def test_verbose_logging_gives_each_move_and_its_reason(capsys):
    scheduled(early_weight(), *ROOMY)
    assert not capsys.readouterr().err
    scheduled(early_weight(), *ROOMY, "verbose_schedule=1")
    assert capsys.readouterr().err.splitlines() == [
        "edgekern: forward: the start of w passed 0 steps; stopped by the graph's edge",
        "edgekern: forward: the wait for w passed 4 steps, with 1 more; stopped by enough overlap",
    ]


def test_the_log_file_gets_the_moves_and_verbose_does_not_repeat_them(tmp_path, capsys):
    log = tmp_path / "log"
    with config.patch(log_file_name=log, verbose=True):
        scheduled(early_weight(), *ROOMY, "verbose_schedule=1")
    for text in (log.read_text(), capsys.readouterr().err):
        assert text.count("the wait for w passed 4 steps") == 1
