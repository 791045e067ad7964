"""A matrix product, or a convolution as one, by the method that it was given."""

from __future__ import annotations

from dataclasses import replace
from math import gcd

from edgekern.emit.model.cuda.finish import FinishSource, finish_source
from edgekern.emit.model.cuda.source import CudaSource, cuda_source
from edgekern.emit.model.cuda.sources import source_member
from edgekern.emit.model.cuda.terms import USING, format_of
from edgekern.emit.model.matrices import constants
from edgekern.graph.gpu.access import PACK_BYTES
from edgekern.graph.gpu.library import Spacing, library_call
from edgekern.graph.gpu.methods import Gemv, Tiled
from edgekern.graph.gpu.operands import Patches, Product
from edgekern.graph.gpu.spread import Team
from edgekern.graph.matmul import Matmul
from edgekern.graph.target import Target
from edgekern.model import ScalarType

# NVIDIA advises 4 MiB, and 32 MiB from Hopper on, where only very large products use more.
_WORKSPACE_BYTES = 4 << 20
_LIBRARY_TYPES = {
    ScalarType.Float: "CUDA_R_32F",
    ScalarType.Half: "CUDA_R_16F",
    ScalarType.BFloat16: "CUDA_R_16BF",
}


@cuda_source.register
def _(node: Matmul, target: Target) -> CudaSource:
    return product_source(Product.of(node))


def product_source(product: Product) -> CudaSource:
    match method := product.node.method:
        case Tiled():
            return _tiled(product, method)
        case Gemv():
            return _gemv(product, method)
    return _by_library(product)


def _tiled(product: Product, tiled: Tiled) -> CudaSource:
    # Four lanes keep more threads at work on a small tile.
    most = min(PACK_BYTES // product.itemsize, max(tiled.rows * tiled.columns // tiled.threads, 4))
    finish = finish_source(product.node, product.node.bias, gcd(product.columns, most))
    sizes = {
        "kTileRows": tiled.rows,
        "kTileColumns": tiled.columns,
        "kWarpRows": tiled.warp_rows,
        "kWarpColumns": tiled.warp_columns,
        "kSlices": tiled.slices,
        "kSplits": tiled.splits,
        "kStageDepth": tiled.stage_depth,
        "kAhead": tiled.ahead,
    }
    body = f"tiled_product<Problem>(step, left, right, {finish.constructor});"
    return replace(
        _with_problem(product, sizes, finish, body, "product.h"),
        set_up="EDGEKERN_TRY_CUDA((set_up_tiled<Problem, Finish>()));",
        scratch_bytes=4 * tiled.splits * product.results if tiled.splits > 1 else 0,
    )


def _gemv(product: Product, gemv: Gemv) -> CudaSource:
    finish = finish_source(product.node, product.node.bias, 1)
    sizes = {"kThreads": Team(gemv.team).threads, "kTeam": gemv.team}
    body = f"gemv<Problem>(step, left, right, {finish.constructor});"
    return _with_problem(product, sizes, finish, body, "gemv.h")


def _with_problem(
    product: Product, sizes: dict[str, int], finish: FinishSource, body: str, *headers: str
) -> CudaSource:
    is_matmul = isinstance(product.node, Matmul)
    steps = {
        "kRowStep": product.rows if is_matmul else 0,
        "kColumnStep": 0 if is_matmul else product.columns,
    }
    problem = (
        f"  using Format = {format_of(product.node.output)};\n"
        + constants("int", {"kBatch": product.batch, **steps, **sizes})
        + source_member("Left", product.left)
        + source_member("Right", product.right)
    )
    headers += ("windows.h",) if isinstance(product.left, Patches) else ()
    return CudaSource(
        "matmul" if is_matmul else "convolution",
        {"left": product.left.tensor, "right": product.right.tensor, **finish.operands},
        body,
        f"{USING}\nstruct Problem {{\n{problem}}};\n\n{finish.definitions}",
        tuple(f"model/cuda/{header}" for header in headers),
    )


def _by_library(product: Product) -> CudaSource:
    node, call = product.node, library_call(product)
    assert call
    operands = {"left": product.left.tensor, "right": product.right.tensor}
    operands |= {"bias": node.bias} if node.bias else {}
    operands |= {"residual": call.residual[0]} if call.residual else {}
    given = ", ".join(name if name in operands else "nullptr" for name in ("bias", "residual"))
    run = f"state.run(step, left, right, {given}, {'out' if call.out else 'sums'})"
    body = f"if (const char* failure = {run}) return failure;"
    if call.out:
        source = CudaSource("cublas", {**operands, "out": node.output}, body, USING)
    else:
        finish = finish_source(node, None, PACK_BYTES // product.itemsize)
        body = (
            f"char* const sums = step.scratch + {_WORKSPACE_BYTES};\n{body}\n"
            f"finish_parts<Problem, Problem::Format, 1>(step, sums, {finish.constructor});"
        )
        source = _with_problem(product, {}, finish, body, "finish.h")
        source = replace(source, stem="cublas", operands={**operands, **finish.operands})

    out = call.out or Spacing(product.columns, product.rows * product.columns)
    # The lines of the right operand's stack are its columns.
    right = replace(call.right, is_crossed=not call.right.is_crossed)
    spacings = (call.left, right, call.residual[1] if call.residual else out, out)
    epilogue = "BIAS" if node.bias else "DEFAULT"
    fields = (
        *(_LIBRARY_TYPES[node.output.dtype], product.batch),
        *(product.rows, product.depth, product.columns),
        *(f"{{{s.pitch}, {s.step}, {str(s.is_crossed).lower()}}}" for s in spacings),
        *(f"CUBLASLT_EPILOGUE_{epilogue}", _WORKSPACE_BYTES),
    )
    return replace(
        source,
        includes=("model/cuda/cublas.h", *source.includes),
        set_up=f"const LibraryProblem problem{{{', '.join(map(str, fields))}}};\n"
        "if (const char* failure = state.set_up(step, problem)) return failure;",
        state="LibraryProduct",
        scratch_bytes=_WORKSPACE_BYTES + (0 if call.out else product.results * product.itemsize),
        uses_cublas=True,
    )
