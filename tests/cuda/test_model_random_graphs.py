"""Random graphs through the whole compiler, so with one arena and steps that work in place."""

import os

import numpy as np
import pytest

from edgekern.graph.crossing import runs_on_host
from support.compiled import Program
from support.random_graphs import random_graph
from support.recorded import write_recordings

RUNS = int(os.environ.get("EDGEKERN_FUZZ_RUNS", "200"))


def test_random_graphs_agree_with_pytorch(gpu, tmp_path):
    pytest.importorskip("executorch", reason="its flatc writes the model")
    recordings = {f"seed_{seed}": random_graph(seed, layers=True) for seed in range(RUNS // 25)}
    program = Program(write_recordings(tmp_path / "graphs.pte", recordings), "cuda")
    assert not [node.kernel for node in program.compiled.model.nodes() if runs_on_host(node)]
    results = program.calls([(name, each.inputs) for name, each in recordings.items()])
    for outputs, (name, recording) in zip(results, recordings.items(), strict=True):
        for ours, theirs in zip(outputs, recording.expected, strict=True):
            np.testing.assert_allclose(ours, theirs.numpy(), 1e-4, 5e-5, err_msg=name, strict=True)
