"""What holds for the schedule of any graph, under any options."""

import os
import random
import re

import pytest

from edgekern.errors import LoweringException
from edgekern.graph.streaming.image import lay_out
from edgekern.graph.streaming.moves import Stop
from edgekern.graph.streaming.nodes import Start, StartRows, Wait
from edgekern.graph.streaming.verifier import UnsoundSchedule, verify_schedule
from edgekern.graph.values import Space
from edgekern.graph.verify import verify
from support.step_graphs import CPU, GPU, random_model, run, scheduled

RUNS = int(os.environ.get("EDGEKERN_FUZZ_RUNS", "200")) // 5
CHOICES = {
    "uses_estimates": [1, 1, 0],
    "passes_transfers": [0, 1],
    "groups_transfers": [0, 1],
    "extra_overlap": [0, 0.5, 4],
}


def smallest(model, *settings, option="memory_budget", target=CPU):
    with pytest.raises(LoweringException, match="too small") as refusal:
        scheduled(model, *settings, f"{option}=0", target=target)
    return int(re.search(r"smallest that works is (\d+)", str(refusal.value))[1])


def random_settings(chance):
    return [
        "check_schedule_memory=1",
        f"stream_threads={chance.choice([1, 3])}",
        f"transfer_rate={chance.choice(['10MiB', '1GiB'])}",
        *(
            f"{p}_{name}={chance.choice(v)}"
            for p in ("hoist", "sink")
            for name, v in CHOICES.items()
        ),
    ]


def peak(streamed, space):
    """From the bytes that the generated code will really have."""
    arena = streamed.arenas[space]
    image = lay_out(streamed.model, arena.alignment)
    return arena.size(streamed.threads) + len(image.resident[space])


def test_any_budget_from_the_smallest_on_is_kept_and_changes_no_result():
    stops, kinds = set(), set()
    for seed in range(RUNS):
        model, chance = random_model(seed), random.Random(seed)
        expected, settings = run(model), random_settings(chance)
        least = smallest(model, *settings)
        with pytest.raises(LoweringException, match=f"works is {least}"):
            scheduled(model, *settings, f"memory_budget={least - 1}")
        for budget in (least, least + chance.randrange(20_000)):
            streamed = scheduled(model, *settings, f"memory_budget={budget}")
            assert peak(streamed, Space.MAIN) == streamed.peak_fast_bytes <= budget, seed
            for is_late in (True, False):
                assert run(streamed.model, streamed.arenas, is_late) == expected, seed
            for graph in streamed.model.graphs():
                verify(graph)
            assert streamed.exposed_after <= streamed.exposed_before + 1e-12, seed
            stops |= {move.stop for moves in streamed.moves.values() for move in moves}
            kinds |= {type(node) for node in streamed.model.nodes()}
    assert stops >= set(Stop) - {Stop.CAP, Stop.QUEUE}
    assert kinds >= {Start, StartRows, Wait}


def test_each_space_keeps_its_own_limit():
    for seed in range(RUNS // 2):
        model, chance = random_model(seed, (Space.MAIN, Space.HOST)), random.Random(seed)
        settings = random_settings(chance)
        budget = smallest(model, *settings, target=GPU) + chance.randrange(10_000)
        settings.append(f"memory_budget={budget}")
        host = smallest(model, *settings, option="host_memory_budget", target=GPU)
        streamed = scheduled(model, *settings, f"host_memory_budget={host}", target=GPU)
        assert peak(streamed, Space.MAIN) <= budget, seed
        assert peak(streamed, Space.HOST) <= host, seed
        assert run(streamed.model, streamed.arenas) == run(model), seed


def test_without_a_budget_the_peak_grows_by_a_fifth_at_most():
    growths = []
    for seed in range(RUNS // 2):
        model = random_model(seed)
        first = scheduled(model, "stream_weights=1", "max_hoists=0", "max_sinks=0")
        moved = scheduled(model, "stream_weights=1")
        assert moved.resident_bytes[Space.MAIN] == 0
        growths.append(moved.peak_fast_bytes / first.peak_fast_bytes)
    assert 1.1 < max(growths) <= 1.2


def spoil(streamed, chance):
    """Moves a step of a transfer, or a block of memory, at random."""
    method = chance.choice(streamed.model.methods)
    nodes = chance.choice(list(method.graphs())).nodes
    transfers = [node for node in nodes if isinstance(node, Start | Wait)]
    if transfers and chance.random() < 0.5:
        position = nodes.index(node := chance.choice(transfers))
        del nodes[position]
        nodes.insert(max(0, position + chance.randrange(-6, 7)), node)
    elif blocks := streamed.arenas[Space.MAIN].plans[method].blocks:
        block = chance.choice(blocks)
        fitting = [other for other in blocks if other.size >= block.size]
        block.offset = chance.choice(fitting).offset


def test_the_verifier_rejects_every_spoilt_schedule_that_gives_wrong_results():
    wrong = 0
    for seed in range(2 * RUNS):
        model, chance = random_model(seed), random.Random(seed)
        streamed = scheduled(model, "stream_weights=1")
        spoil(streamed, chance)
        expected = run(model)
        if any(run(streamed.model, streamed.arenas, late) != expected for late in (True, False)):
            wrong += 1
            with pytest.raises(UnsoundSchedule):
                verify_schedule(streamed.model, streamed.arenas, {}, 1)
    assert wrong > RUNS // 2
