"""A matrix product, as the constants of kernels/model/matmul.h."""

from __future__ import annotations

from edgekern.emit.model.epilogue import epilogue_source
from edgekern.emit.model.kernel import KernelSource, kernel_source
from edgekern.emit.model.matrices import choice, constants, offset_function
from edgekern.graph.matmul import Matmul
from edgekern.graph.matrices import row_stride
from edgekern.graph.target import Target

# A dearer epilogue would crowd the sums out of the registers, and bloat the code.
_MOST_UNROLLED_COST = 8


@kernel_source.register
def _(node: Matmul, target: Target) -> KernelSource:
    left, right, out, blocking = node.left, node.right, node.output, node.blocking
    assert blocking
    sizes = {
        "kBatch": node.batch,
        "kRows": node.rows,
        "kDepth": node.depth,
        "kColumns": node.columns,
        "kRowBlock": blocking.strips * blocking.tile_rows,
        "kDepthBlock": blocking.depth,
        "kMostParts": blocking.most_parts,
        "kMostRowParts": blocking.most_row_parts,
    }
    tile = {
        "kTileRows": blocking.tile_rows,
        "kTileVectors": blocking.tile_columns // target.lanes,
        "kUnroll": blocking.unroll,
    }
    flags = {
        "kHasBias": node.bias is not None,
        "kFinishesInRegisters": node.epilogue_cost <= _MOST_UNROLLED_COST,
    }
    strides = {
        "kLeft": (row_stride(left.shape, left.strides, node.rows), left.strides[-1]),
        "kRight": (0, 1) if node.is_packed else right.strides[-2:],
        "kOut": (row_stride(out.shape, out.strides, node.rows), 1),
    }
    batch_dims = 1 if node.is_packed else right.rank - 2
    problem = (
        constants("ptrdiff_t", sizes)
        + constants("int", tile)
        + constants("bool", flags)
        + constants("Strides", strides)
        + choice(blocking.panels)
        + choice(blocking.prefetch)
        + offset_function("left", left.shape[:-1], left.strides[:-1], node.rows)
        + offset_function("right", right.shape[:batch_dims], right.strides[:batch_dims])
        + offset_function("out", out.shape[:-1], out.strides[:-1], node.rows)
    )
    epilogue = epilogue_source(node)
    bias = {"bias": node.bias} if node.bias else {}
    arguments = f"left, right, {'bias' if bias else 'nullptr'}, out, {epilogue.constructor}"
    return KernelSource(
        "matmul",
        {"left": left, "right": right, **bias, **epilogue.operands, "out": out},
        f"matmul<Problem>(step, {arguments});",
        f"struct Problem {{\n{problem}}};\n\n{epilogue.definitions}",
        ("model/matmul.h", *epilogue.includes),
    )
