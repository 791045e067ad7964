"""A chain: each stage's definitions in a namespace, and a body that links them by rings."""

from __future__ import annotations

from edgekern.emit.model.kernel import KernelSource, kernel_source
from edgekern.emit.model.windowed import layer_source
from edgekern.graph.target import Target
from edgekern.graph.windowed.chain import Chain, ring_offsets, ring_rows

_STAGE = """\
  auto stage{i} = make_stage<layer{i}::Layer, layer{i}::Kernel>(
      Rows<const float, layer{i}::Layer::kInputRow{source}, {weights},
      Rows<float, layer{i}::Layer::kOutputRow{sink}, layer{i}::Epilogue{{{epilogue}}});
"""
_BODY = """\
share_image<layer{last}::Kernel, Split::kPlaces>(step, [=](Part part, float* scratch) {{
{stages}\
  stage{last}.advance(part.places, part.places.last, scratch, {before});
}});
"""


@kernel_source.register
def _(node: Chain, target: Target) -> KernelSource:
    layers = [layer_source(stage) for stage in node.stages]
    rings = zip(ring_rows(node.plans), ring_offsets(node.plans), strict=False)
    images = [">{input}", *(f", {rows}>{{scratch + {at}}}" for rows, at in rings), ">{output}"]
    operands = {"input": node.stages[0].input}
    stages = definitions = ""
    for i, layer in enumerate(layers):
        operands |= {f"layer{i}_{name}": tensor for name, tensor in layer.operands.items()}
        definitions += f"namespace layer{i} {{\n{layer.definitions}}}  // namespace layer{i}\n"
        stages += _STAGE.format(
            i=i,
            source=images[i],
            weights=f"layer{i}_weights" if "weights" in layer.operands else "nullptr",
            sink=images[i + 1],
            epilogue=", ".join(f"layer{i}_{name}" for name in layer.epilogue),
        )
    last = len(layers) - 1
    before = ", ".join(f"stage{i}" for i in reversed(range(last)))
    includes = ("model/chain.h", *(name for layer in layers for name in layer.includes))
    return KernelSource(
        "chain",
        {**operands, "output": node.output},
        _BODY.format(last=last, stages=stages, before=before),
        definitions,
        tuple(dict.fromkeys(includes)),
    )
