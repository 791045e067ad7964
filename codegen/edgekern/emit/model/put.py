"""A `Put` as C++: for each position, a check, and then copies of the longest contiguous runs."""

from __future__ import annotations

from edgekern.emit.model.kernel import KernelSource, kernel_source
from edgekern.emit.model.terms import sum_text
from edgekern.emit.tile.code import Code, Names
from edgekern.graph.fused.affine import address, identity, runs
from edgekern.graph.put import Put
from edgekern.graph.target import Target


@kernel_source.register
def _(put: Put, target: Target) -> KernelSource:
    shape, dim, output, values = put.written_shape, put.dim, put.output, put.values
    to = address(identity(shape), output.strides)
    source = address(identity(values.shape, len(shape) - values.rank), values.strides)
    loops = runs([axis for axis in output.order if axis != dim], shape, [to, source])
    is_contiguous = loops and to.step(loops[-1][0]) == source.step(loops[-1][0]) == 1
    length = loops.pop()[1] if is_contiguous else 1

    code, size = Code(Names()), output.shape[dim]
    inside = code.open(f"for (ptrdiff_t i = 0; i < {shape[dim]}; ++i)")
    inside.do(f"const int64_t given = index[{sum_text(0, [('i', put.index.strides[0])])}];")
    message = f"an index is out of range for dimension {dim}, of size {size}"
    inside.do(f'if (given < -{size} || given >= {size}) return EDGEKERN_MESSAGE("{message}");')
    inside.do(f"const auto place = static_cast<ptrdiff_t>(given < 0 ? given + {size} : given);")
    written, read = [("place", output.strides[dim])], [("i", source.step(dim))]
    for number, (axis, count) in enumerate(loops):
        name = f"j{number}"
        inside = inside.open(f"for (ptrdiff_t {name} = 0; {name} < {count}; ++{name})")
        written.append((name, to.step(axis)))
        read.append((name, source.step(axis)))
    ends = f"out + {sum_text(0, written)}, values + {sum_text(0, read)}"
    inside.do(f"__builtin_memcpy({ends}, {length * output.dtype.itemsize});")
    operands = {"index": put.index, "values": values, "out": output}
    return KernelSource("put", operands, code.render(str), includes=("edgekern/error.h",))
