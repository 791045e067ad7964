"""What `edgekern run` has measured, as text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from edgekern._plural import count_of
from edgekern.errors import printable

_SIZES = """\
arena    {arena_bytes:,} bytes: {activation_bytes:,} of activations, {scratch_bytes:,} of scratch, \
{state_bytes:,} of mutable buffers
weights  {weight_bytes:,} bytes
code     {code_bytes:,} bytes"""
_STREAMED = (
    "fast     {peak_fast_bytes:,} bytes: the arena, and {resident_bytes:,} of resident weights"
)
_BOARD = """\
flash    {flash_bytes:,} bytes
stack    {stack_bytes:,} bytes"""
_AGREEMENT = "{tensors} tensors agree with the library's kernels, within {largest_error:.2g}"


def summary(figures: dict[str, Any]) -> Iterator[str]:
    yield from map(printable, _profile(figures.get("steps", [])))
    yield printable(f"{figures['method']} on {figures['target']}: {_timing(figures)}")
    yield from map(printable, _gpu(**figures["gpu"]) if figures["gpu"] else ())
    yield _SIZES.format(**figures)
    linked = figures["weight_bytes"]
    if (fast := figures["peak_fast_bytes"]) is not None:
        linked = 0
        yield _STREAMED.format(resident_bytes=fast - figures["arena_bytes"], **figures)
    if figures["stack_bytes"] is not None:
        yield _BOARD.format(flash_bytes=linked + figures["code_bytes"], **figures)
    if figures["profile"]:
        yield printable(f"profile  {figures['profile']}")
    if (comparison := figures.get("comparison")) and comparison["first_different_step"] is None:
        yield _AGREEMENT.format(**comparison)


def _gpu(name: str, cuda_graphs: bool, cpu_steps: list[str], **_: Any) -> Iterator[str]:
    yield f"gpu      {name}, {'with' if cuda_graphs else 'without'} CUDA graphs"
    if cpu_steps:
        count = count_of(len(cpu_steps), "step")
        yield f"cpu      {count} without a CUDA kernel: {'; '.join(dict.fromkeys(cpu_steps))}"


def _timing(figures: dict[str, Any]) -> str:
    if figures["instructions"] is not None:
        return f"{figures['instructions']:,} instructions under emulation"
    if figures["latency_ms"] is None:
        return "emulated, and so not timed"
    threads = count_of(figures["threads"], "thread")
    how = "" if figures["gpu"] else f" with {threads}"
    return f"{figures['latency_ms']:.4g} ms{how}, the median of {count_of(figures['runs'], 'run')}"


def _profile(steps: list[dict[str, Any]]) -> Iterator[str]:
    costs = [step["ms"] or step["instructions"] or 0 for step in steps]
    total = sum(costs)
    for step, cost in zip(steps, costs, strict=True):
        amount = f"{cost:12,}" if step["ms"] is None else f"{cost:9.4f} ms"
        share = f"{amount} {cost / total:6.1%}" if total else ""
        yield f"{step['step']:5} {share}  {step['kernel']} -> {', '.join(step['outputs'])}"
