"""The text of a kernel that is written for one node, and of its launch."""

from __future__ import annotations

from collections.abc import Mapping

from edgekern.emit.model.cuda.source import CudaSource
from edgekern.emit.model.cuda.terms import USING
from edgekern.emit.model.literals import c_type, message
from edgekern.emit.tile.code import Code
from edgekern.graph.values import Tensor


def single_kernel(
    stem: str,
    code: Code,
    inputs: Mapping[str, Tensor],
    output: Tensor,
    faults: Mapping[str, str],
    grid: tuple[int, int],
) -> CudaSource:
    """The code writes to `out`. `faults` names each message; `grid` is blocks and threads."""
    blocks, threads = grid
    parameters = [
        *(f"const {c_type(tensor.dtype)}* {name}" for name, tensor in inputs.items()),
        f"{c_type(output.dtype)}* out",
        *(f"Fault {name}" for name in faults.values()),
    ]
    arguments = [*inputs, "out", *(f"step.fault({message(text)})" for text in faults)]
    code.tidy()
    head = f"__global__ void __launch_bounds__({threads}) kernel({', '.join(parameters)})"
    return CudaSource(
        stem,
        {**inputs, "out": output},
        f"kernel<<<{blocks}, {threads}, 0, step.stream>>>({', '.join(arguments)});",
        f"{USING}\n{head} {{\n{code.render(str)}}}\n",
        ("model/cuda/teams.h",),
    )
