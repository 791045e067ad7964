"""Rehearses `make gpu-check` as far as a machine without a card can."""

import sys
from collections import Counter

import pytest
import torch

import gpu as benchmarks
import zoo
from gpu_simulator.rehearsal import Rehearsal
from support.card import has_card
from support.compiled import compiled
from support.plain_export import export_plainly
from support.programs import export_program
from support.tools import ROOT, run

pytestmark = pytest.mark.skipif(has_card(), reason="`make gpu-check` does the real thing")


def test_it_stops_without_a_card():
    done = run("make", "-C", ROOT, "gpu-check", f"PYTHON={sys.executable}", status=2)
    assert "gpu-check did not run. It needs an NVIDIA GPU" in done.stderr


def test_a_plain_export_compiles_as_executorchs_does(tmp_path):
    class Both(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.block, self.convolution = zoo.DecoderBlock(64), zoo.conv(1, 4, 3)

        def forward(self, x, angles):
            return self.convolution(self.block(x, angles.cos(), angles.sin())[None])

    example = zoo.converted((Both(), (torch.randn(1, 8, 64), torch.randn(8, 32))), torch.half)
    ours, theirs = (
        compiled(path, "cuda")
        for path in (
            export_plainly(tmp_path / "plain.pte", *example),
            export_program(tmp_path / "real.pte", {"forward": example}),
        )
    )
    assert Counter(map(type, ours.model.nodes())) == Counter(map(type, theirs.model.nodes()))


@pytest.mark.long
def test_the_benchmarks_run_on_the_simulator(capsys, session_gpu):
    jobs = benchmarks.select(["bias + GELU, 1x", "matmul, 1024", "autoencoder, float16"])
    broken = type(jobs[0])("no such kernel", (1,))
    with benchmarks.preparing([broken, *jobs], Rehearsal, 1) as report:
        assert not report()
    printed = capsys.readouterr().out
    assert [job for job in jobs if f"| {job} | " not in printed] == []
    assert printed.endswith(f"Failed: {broken}\n")
