"""Convolutions and pools: a struct of constants, and a call of the plan's template."""

from __future__ import annotations

from dataclasses import astuple, dataclass

from edgekern.emit.model.epilogue import epilogue_source
from edgekern.emit.model.kernel import KernelSource, kernel_source
from edgekern.emit.model.matrices import constants
from edgekern.graph.target import Target
from edgekern.graph.values import Tensor
from edgekern.graph.windowed.depthwise import Depthwise
from edgekern.graph.windowed.direct import Direct
from edgekern.graph.windowed.nodes import Convolution, Pool, Windowed
from edgekern.graph.windowed.pooling import PoolPlan
from edgekern.graph.windowed.winograd import Winograd

_BODY = """\
const Rows<const float, Layer::kInputRow> from{{input}};
const Rows<float, Layer::kOutputRow> to{{output}};
const Epilogue epilogue{{{epilogue}}};
share_image<Kernel, Split::{split}>(step, [=](Part part, float* scratch) {{
  Kernel::run(from, {weights}, to, epilogue, part, scratch);
}});
"""


@dataclass(frozen=True)
class LayerSource:
    # Of `Layer`, `Kernel` and `Epilogue`.
    definitions: str
    stem: str
    # Besides the input and the output.
    operands: dict[str, Tensor]
    # What the epilogue is made of, among those.
    epilogue: tuple[str, ...]
    includes: tuple[str, ...]


@kernel_source.register
def _(node: Windowed, target: Target) -> KernelSource:
    assert node.plan
    layer = layer_source(node)
    body = _BODY.format(
        epilogue=", ".join(layer.epilogue),
        split=node.plan.split.value,
        weights="weights" if "weights" in layer.operands else "nullptr",
    )
    return KernelSource(
        layer.stem,
        {"input": node.input, **layer.operands, "output": node.output},
        body,
        layer.definitions,
        layer.includes,
    )


def layer_source(node: Windowed) -> LayerSource:
    assert node.plan
    g, epilogue = node.plan.geometry, epilogue_source(node)
    template, own = _template(node)
    sizes = {
        "Batch": g.batch,
        "Inputs": g.inputs,
        "Outputs": g.outputs,
        "Pitch": node.pitch,
        "InputRow": g.x.input * g.inputs // g.planes,
        "OutputRow": g.x.output * node.pitch,
        **own,
    }
    members = constants("Axis", {"kY": astuple(g.y), "kX": astuple(g.x)})
    members += constants("auto", {f"k{name}": value for name, value in sizes.items()})
    weights = {"weights": node.weight} if isinstance(node, Convolution) else {}
    return LayerSource(
        f"struct Layer {{\n{members}}};\nusing Kernel = {template}<Layer>;\n{epilogue.definitions}",
        template.lower(),
        {**weights, **epilogue.operands},
        tuple(epilogue.operands),
        (f"model/{template.lower()}.h", *epilogue.includes),
    )


def _template(node: Windowed) -> tuple[str, dict[str, object]]:
    match plan := node.plan:
        case Direct():
            return "Direct", {
                "Groups": plan.geometry.groups,
                "Planes": plan.geometry.planes,
                "Pixels": plan.pixels,
                "Vectors": plan.vectors,
                "Depth": plan.depth,
                "Band": plan.band,
                "IsStaged": plan.is_staged,
                "PrefetchesRows": plan.prefetches_rows,
                "Prefetch": plan.prefetch,
            }
        case Depthwise():
            return "Depthwise", {"Height": plan.height, "Width": plan.width}
        case Winograd():
            return "Winograd", {
                "Height": plan.height,
                "Width": plan.width,
                "Patches": plan.patches,
                "Vectors": plan.vectors,
                "Block": plan.block,
                "PointStride": plan.point_stride,
                "PatchStride": plan.patch_stride,
                "Prefetch": plan.prefetch,
            }
    assert isinstance(node, Pool)
    assert isinstance(plan, PoolPlan)
    return "Pool", {
        "Pooling": f"Pooling::{node.pooling.value}",
        "Vectors": plan.vectors,
        "CountsPadding": node.counts_padding,
        "Divisor": node.divisor,
    }
