"""Finds the first step whose result differs from what the library's kernels give."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from edgekern._report import Report
from edgekern.deploy.budget import without_streaming
from edgekern.deploy.build import Built, build_model
from edgekern.deploy.compiler import compile_model
from edgekern.deploy.execute import execute
from edgekern.deploy.optimising import ALL_PASSES
from edgekern.deploy.protocol import Invocation, Mode, dense_array
from edgekern.errors import MissingOperatorWithDecomp
from edgekern.graph.driver import optional_passes
from edgekern.graph.node import Node
from edgekern.graph.values import NUMPY_DTYPES, Array, Tensor
from edgekern.model import ScalarType

_TOLERANCES = {ScalarType.Half: 1e-2, ScalarType.BFloat16: 5e-2}
_TOLERANCE = 1e-4
_DECOMPOSING = {"decompose", "products", "attention"}

# A tensor, with its number in `Compiled.numbers` and its elements.
Traced = tuple[int, Tensor, Array]


@dataclass(frozen=True)
class Difference:
    step: int
    node: Node
    # Relative L2. Infinite if the shapes, or the NaNs and infinities, differ.
    error: float
    tolerance: float

    @property
    def is_too_large(self) -> bool:
        return self.error > self.tolerance


def compare_steps(
    built: Built, call: Invocation, threads: int, progress: Callable[[str], None]
) -> list[Difference]:
    """For each tensor that both programs hold, in the order that `built` computes them."""
    return differences(built, call, threads, trace(_reference(built, progress), call, 1))


def differences(
    built: Built, call: Invocation, threads: int, reference: Iterable[Traced]
) -> list[Difference]:
    """From the trace of another build of the model."""
    expected: dict[int, deque[Array]] = defaultdict(deque)
    for number, _, array in reference:
        expected[number].append(array)
    steps = {
        value: (step, node)
        for step, node in enumerate(built.compiled.model.nodes())
        for value in node.outputs
    }
    return [
        Difference(
            *steps[tensor],
            relative_error(array, expected[number].popleft()),
            tolerance_for(tensor.dtype),
        )
        for number, tensor, array in trace(built, call, threads)
        if expected[number]
    ]


def tolerance_for(dtype: ScalarType) -> float:
    return _TOLERANCES.get(dtype, _TOLERANCE)


def _reference(built: Built, progress: Callable[[str], None]) -> Built:
    """With no optional pass, or just those that an operator without a kernel needs."""
    job = built.compiled.job

    def without(passes: set[str]) -> Built:
        options = replace(job.options, disabled_passes=frozenset(passes), dump_dir=None)
        options = replace(without_streaming(options), missing_operators_file=None)
        return build_model(
            compile_model(replace(job, options=options), Report(), progress), progress
        )

    try:
        return without({ALL_PASSES})
    except MissingOperatorWithDecomp:
        return without(set(optional_passes()) - _DECOMPOSING)


def trace(built: Built, call: Invocation, threads: int) -> Iterator[Traced]:
    by_number = {number: tensor for tensor, number in built.compiled.numbers.items()}
    reply = execute(built, [call], threads=threads, mode=Mode.TRACE)
    for number, sizes, memory in reply.tensors:
        tensor = by_number[number]
        start, size = tensor.offset * tensor.dtype.itemsize, tensor.dtype.itemsize
        if tensor.is_dynamic or not tensor.numel:
            yield number, tensor, dense_array(tensor, sizes, memory[start:])
        else:
            strides = [stride * size for stride in tensor.strides]
            yield (
                number,
                tensor,
                np.ndarray(sizes, NUMPY_DTYPES[tensor.dtype], memory, start, strides),
            )


def relative_error(actual: Array, expected: Array) -> float:
    if actual.shape != expected.shape:
        return np.inf
    wide = np.complex128 if actual.dtype.kind == "c" else np.float64
    ours, theirs = actual.astype(wide), expected.astype(wide)
    finite = np.isfinite(theirs)
    if not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True):
        return np.inf
    distance = float(np.linalg.norm(ours[finite] - theirs[finite]))
    error = distance / (float(np.linalg.norm(theirs[finite])) or 1.0)
    return error if np.isfinite(error) else np.inf
