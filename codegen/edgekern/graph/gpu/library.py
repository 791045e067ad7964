"""What cuBLASLt can do of a product. See kernels/model/cuda/cublas.h."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.graph.fused.affine import runs
from edgekern.graph.fused.epilogue import Epilogue
from edgekern.graph.fused.terms import Apply, Load, Sum, Term
from edgekern.graph.gpu.access import PACK_BYTES, lanes_of
from edgekern.graph.gpu.operands import Product, Stack
from edgekern.graph.matmul import Matmul
from edgekern.graph.values import Tensor, Window
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType

# It puts the batch in a dimension of its grid.
_LARGEST_BATCH = 65_535


@dataclass(frozen=True)
class Spacing:
    pitch: int
    step: int
    # Whether the elements of each of the stack's lines lie apart, and those across lines together.
    is_crossed: bool = False


@dataclass(frozen=True)
class LibraryCall:
    left: Spacing
    right: Spacing
    # None if it cannot do the whole epilogue, and so writes dense results to scratch memory.
    out: Spacing | None
    residual: tuple[Tensor, Spacing] | None = None


def library_call(product: Product) -> LibraryCall | None:
    """None unless all is aligned to 16 bytes, without which its fast kernels do not apply."""
    node = product.node
    if not isinstance(product.left, Stack) or product.batch > _LARGEST_BATCH:
        return None
    left, right = _spacing(product.left), _spacing(product.right)
    if not left or not right or product.columns * product.itemsize % PACK_BYTES:
        return None
    if isinstance(node, Matmul):
        out = _spacing(Stack.by_rows(node.output, product.rows))
    else:
        shape = (product.rows, product.columns)
        out = _spacing(Stack.of(node.output, shape, (node.pitch, 1), product.rows))
    if not node.epilogue or not out:
        return LibraryCall(left, right, out)

    # It has a ReLU too, but does not promise that this keeps NaN.
    value = _uncast(node.epilogue.value, node.epilogue)
    residual = _residual(value, node.epilogue, product)
    if isinstance(value, Sum) or residual:
        return LibraryCall(left, right, out, residual)
    return LibraryCall(left, right, None)


def _spacing(stack: Stack) -> Spacing | None:
    if len(stack.matrices) > 1:
        return None
    is_crossed = stack.step > 1
    along, across = (stack.length, stack.step), (stack.lines, stack.pitch)
    together, apart = (across, along) if is_crossed else (along, across)
    pitch = apart[1] if apart[0] > 1 else together[0]
    step = sum(stride for _, stride in stack.matrices)
    is_aligned = lanes_of(stack.tensor, together[0], pitch, step) == lanes_of(stack.tensor.base)
    is_matrix = together[1] == 1 and pitch >= together[0]
    return Spacing(pitch, step, is_crossed) if is_aligned and is_matrix else None


def _uncast(term: Term, epilogue: Epilogue) -> Term:
    """Without the casts between float32 and the output's dtype, which only round."""
    harmless = (DType.FLOAT32, epilogue.value.dtype)
    while _is(term, Opcode.CAST) and term.dtype in harmless and term.operands[0].dtype in harmless:
        term = term.operands[0]
    return term


def _is(term: Term, opcode: Opcode) -> bool:
    return isinstance(term, Apply) and term.opcode is opcode


def _residual(term: Term, epilogue: Epilogue, product: Product) -> tuple[Tensor, Spacing] | None:
    """The matrix that the term adds to the sums, if it does no more."""
    if not _is(term, Opcode.ADD) or product.batch > 1:
        return None
    load, sums = sorted(
        (_uncast(each, epilogue) for each in term.operands), key=lambda t: isinstance(t, Sum)
    )
    if not (isinstance(load, Load) and isinstance(sums, Sum) and load.dtype is sums.dtype):
        return None
    address, source = load.address, load.tensor
    rows = runs(range(len(epilogue.rows)), epilogue.rows, [address])
    if len(rows) > 1:
        return None
    shape = (product.rows, product.columns)
    strides = (sum(address.step(axis) for axis, _ in rows), epilogue.column_step(address) or 0)
    window = Window(source.base, source.offset + address.offset, strides)
    matrix = Tensor(source.name, source.dtype, shape, (0, 1), window=window)
    spacing = _spacing(Stack.by_rows(matrix))
    return (matrix, spacing) if spacing and not spacing.is_crossed else None
