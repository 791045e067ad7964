"""A `Put` as a kernel. Each position has blocks of its own, which copy one slice."""

from __future__ import annotations

from math import prod

from edgekern.emit.model.cuda.launching import single_kernel
from edgekern.emit.model.cuda.source import CudaSource, cuda_source
from edgekern.emit.model.cuda.terms import Place, ThreadScope
from edgekern.emit.tile.code import Code, Names
from edgekern.graph.fused.affine import address, identity, runs
from edgekern.graph.fused.terms import Load
from edgekern.graph.gpu.access import lanes_of
from edgekern.graph.gpu.spread import LEAST_THREADS
from edgekern.graph.put import Put
from edgekern.graph.rounding import parts_of
from edgekern.graph.target import Target
from edgekern.host.dtypes import ELEMENTS

_FIND_PLACE = """\
const auto place_of = [=](int i) {{
  const int64_t given = index[i * {step}];
  return given < 0 ? given + {size} : given;
}};
const int i = blockIdx.x / {blocks};
if (place_of(i) < 0 || place_of(i) >= {size}) return fault.raise();
const int place = static_cast<int>(place_of(i));"""

_YIELD_TO_LATER = """\
bool is_repeated = false;
for (int later = i + 1 + threadIdx.x; later < {count}; later += blockDim.x) {{
  is_repeated |= place_of(later) == place;
}}
if (__syncthreads_or(is_repeated)) return;"""


@cuda_source.register
def _(put: Put, target: Target) -> CudaSource:
    shape, dim, output, values = put.written_shape, put.dim, put.output, put.values
    to = address(identity(output.shape), output.strides)
    index = identity(values.shape, len(shape) - values.rank)
    load = Load(ELEMENTS[values.dtype], (), values, index)
    within = runs([axis for axis in output.order if axis != dim], shape, [to, load.address])
    lanes = lanes_of(output, within[-1][1]) if within else 1
    if lanes > 1:
        within[-1] = (within[-1][0], within[-1][1] // lanes)
    items, size = prod(length for _, length in within), output.shape[dim]
    blocks = parts_of(items, LEAST_THREADS)

    code = Code(Names())
    lines = _FIND_PLACE.format(step=put.index.strides[0], size=size, blocks=blocks).splitlines()
    if shape[dim] > 1:
        lines += _YIELD_TO_LATER.format(count=shape[dim]).splitlines()
    for line in lines:
        code.do(line)
    code.do(f"const unsigned item = blockIdx.x % {blocks} * {LEAST_THREADS} + threadIdx.x;")
    code.do(f"if (item >= {items}) return;")
    start = Place(within[-1][0] if lanes > 1 else None, lanes, {dim: "i"})
    place = start.counted(code, "item", within)
    scope = ThreadScope.at(code, {values: "values"}, place)
    scope.fetch(load)
    written = Place(place.lane_axis, lanes, {**place.positions, dim: "place"})
    scope.moved(code, written).write("out", output, to, load)

    faults = {f"an index is out of range for dimension {dim}, of size {size}": "fault"}
    inputs, grid = {"index": put.index, "values": values}, (shape[dim] * blocks, LEAST_THREADS)
    return single_kernel("put", code, inputs, output, faults, grid)
