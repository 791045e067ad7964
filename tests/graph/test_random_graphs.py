"""The passes keep a model's meaning: on many graphs in NumPy, and on fewer as machine code."""

import os
import random

import numpy as np
import pytest

from support.compiled import Program, compiled
from support.interpreted import interpret
from support.random_graphs import random_graph
from support.recorded import write_recordings

# Without `decompose`, the calls are left to the library, which has tests of its own.
PASSES = ["dead_code", "fold", "common", "layouts", "fuse", "epilogues", "views"]
RUNS = int(os.environ.get("EDGEKERN_FUZZ_RUNS", "200"))


def graphs(folder, seeds, **options):
    recordings = {f"seed_{seed}": random_graph(seed, **options) for seed in seeds}
    return write_recordings(folder / "graphs.pte", recordings), recordings


def check(name, outputs, recording):
    """With an absolute tolerance too, since a random graph may cancel all that it has computed."""
    for ours, theirs in zip(outputs, recording.expected, strict=True):
        np.testing.assert_allclose(ours, theirs.numpy(), 1e-4, 5e-5, err_msg=name, strict=True)


@pytest.mark.parametrize("batch", range(5))
def test_any_subset_of_the_passes_keeps_the_meaning(tmp_path, batch):
    path, recordings = graphs(tmp_path, range(batch, RUNS, 5))
    # NumPy runs only loops, so a mean must not become a pool.
    off = ",".join(["pools", *random.Random(batch).sample(PASSES, max(batch - 1, 0))])
    for method in compiled(path, "host", f"disabled_passes={off}").model.methods:
        recording = recordings[method.name]
        check(method.name, interpret(method, recording.inputs), recording)


@pytest.mark.parametrize(
    ("target", "off", "count"),
    [
        ("host", "", 12),
        ("host", "fuse,epilogues,layouts,views", 3),
        ("generic", "", 5),
        ("aarch64", "", 3),
    ],
)
def test_compiled_graphs_agree_with_pytorch(tmp_path, target, off, count):
    path, recordings = graphs(tmp_path, range(count * RUNS // 200), layers=True)
    program = Program(path, target, f"disabled_passes={off}")
    results = program.calls([(name, each.inputs) for name, each in recordings.items()], threads=2)
    for outputs, (name, recording) in zip(results, recordings.items(), strict=True):
        check(name, outputs, recording)
