"""What a kernel does with its sums, as the functor of kernels/model/cuda/finish.h."""

from __future__ import annotations

from dataclasses import dataclass
from textwrap import indent

from edgekern.emit.model.cuda.terms import Place, ThreadScope
from edgekern.emit.model.literals import c_type
from edgekern.emit.model.terms import Element
from edgekern.emit.tile.code import Code, Names
from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, along, runs
from edgekern.graph.fused.arithmetic import add, cast, widened
from edgekern.graph.fused.epilogue import Epilogue, WithEpilogue
from edgekern.graph.fused.terms import Load, Sum, Term
from edgekern.graph.matrices import merged
from edgekern.graph.values import Tensor
from edgekern.host.dtypes import ELEMENTS
from edgekern.ir.types import DType

_FUNCTOR = """\
struct Finish {{
  static constexpr int kLanes = {lanes};
{members}\
  EDGEKERN_DEVICE void operator()(const Lanes<float, kLanes>& sums, [[maybe_unused]] unsigned row,
                                  [[maybe_unused]] unsigned column) const {{
{body}\
  }}
}};
"""


@dataclass(frozen=True)
class FinishSource:
    definitions: str
    # The last is `out`.
    operands: dict[str, Tensor]

    @property
    def constructor(self) -> str:
        return f"Finish{{{', '.join(self.operands)}}}"


def finish_source(node: WithEpilogue, bias: Tensor | None, lanes: int) -> FinishSource:
    """Its columns start at multiples of `lanes`."""
    output, dim = node.output, node.column_dim
    dtype = ELEMENTS[output.dtype]
    epilogue = node.epilogue or Epilogue((), (), Sum(dtype, ()))
    shape, value = (*epilogue.rows, *epilogue.columns), terms.rebased(epilogue.value)[0]
    addresses = terms.addresses(value)
    rows = runs(range(len(epilogue.rows)), shape, addresses)
    columns = runs(range(len(epilogue.rows), len(shape)), shape, addresses)
    column = columns[0][0] if columns else len(shape)

    # The output's rows get axes of their own, after all others.
    own_rows = merged(*(n[:dim] + n[dim + 1 :] for n in (output.shape, output.strides)))
    own = list(enumerate(own_rows, len(shape) + 1))
    target = Affine(0, ((column, 1), *((axis, stride) for axis, (_, stride) in own)))
    code = Code(Names())
    place = Place(column if lanes > 1 else None, lanes, {column: "column"}).counted(
        code, "row", rows
    )
    place = place.counted(code, "row", [(axis, size) for axis, (size, _) in own])

    sums: Term = Sum(DType.FLOAT32, ())
    total = add(sums, widened(Load(dtype, (), bias, (along(column),)))) if bias else sums
    value = terms.rewritten(value, lambda t: cast(total, dtype) if isinstance(t, Sum) else t)
    tensors = dict.fromkeys(load.tensor for load in terms.loads(value))
    names = {t: "bias" if t is bias else f"epilogue{i}" for i, t in enumerate(tensors)}
    scope = ThreadScope.at(code, names, place)
    scope.known[sums] = Element("sums[lane]" if lanes > 1 else "sums[0]", is_vector=False)
    scope.write("out", output, target, value)
    code.tidy()

    members = "".join(f"  const {c_type(t.dtype)}* {name};\n" for t, name in names.items())
    members += f"  {c_type(output.dtype)}* out;\n"
    return FinishSource(
        _FUNCTOR.format(lanes=lanes, members=members, body=indent(code.render(str), "  ")),
        {**{name: tensor for tensor, name in names.items()}, "out": output},
    )
