"""An integer node, as a record of kernels/model/integer/layers.h and a call of its routine."""

from __future__ import annotations

from dataclasses import astuple
from hashlib import sha256

from edgekern.emit.model.kernel import KernelSource, kernel_source
from edgekern.emit.model.matrices import constants
from edgekern.graph.integer.arithmetic import Requantization
from edgekern.graph.integer.nodes import (
    IntegerAdd,
    IntegerConvolution,
    IntegerNode,
    IntegerPool,
    OverPixels,
    Quantize,
)
from edgekern.graph.target import Target


@kernel_source.register
def _(node: IntegerNode, target: Target) -> KernelSource:
    routine = node.routine
    assert routine
    kind, fields = _record(node)
    layer = constants(f"integer::{kind}", {"kShape": _braced(fields)})
    common = ""
    if routine.inner:
        name, common = _assembly_function(routine.inner)
        layer += constants("auto", {"kInner": name})
    inputs = {f"in{i}": tensor for i, tensor in enumerate(node.inputs)}
    workspace = {"workspace": node.workspace} if node.workspace else {}
    operands = {**inputs, **node.constants, **workspace, "out": node.output}
    return KernelSource(
        node.title,
        operands,
        f"integer::{routine.function}<Layer>(step, {', '.join(operands)});",
        f"struct Layer {{\n{layer}{constants('int', routine.constants)}}};",
        (f"model/integer/{routine.header}",),
        common,
    )


def _assembly_function(text: str) -> tuple[str, str]:
    """Its name and definition. The name comes from the text, so that equal layers share it."""
    name = f"inner_{sha256(text.encode()).hexdigest()[:12]}"
    head = f"inline __attribute__((naked)) void {name}(const void*, const int8_t*, int8_t*)"
    return name, f'{head} {{\n  asm(R"(\n  .syntax unified\n{text}\n)");\n}}'


def _record(node: IntegerNode) -> tuple[str, tuple[object, ...]]:
    match node:
        case IntegerConvolution():
            own = node.groups, node.input_zero, _narrowing(node.requantization)
            return "Convolution", (*_images(node), node.geometry.outputs, *own)
        case IntegerPool(requantization=None):
            return "Pool", (*_images(node), 0, (0, 0, node.low, node.high))
        case IntegerPool(requantization=scales) if scales:
            return "Pool", (*_images(node), int(scales.offsets.size > 1), _narrowing(scales))
        case IntegerAdd():
            return "Add", (node.output.numel, *astuple(node.addition))
    assert isinstance(node, Quantize)
    q, planes = node.quantization, node.planes
    batch = node.output.shape[0] if planes > 1 else 1
    sizes = batch, planes, node.output.numel // (batch * planes)
    return "Quantize", (*sizes, f"{float(q.inverse).hex()}f", q.zero, q.low, q.high)


def _images(node: OverPixels) -> tuple[object, ...]:
    g = node.geometry
    return g.batch, astuple(g.y), astuple(g.x), node.pitch, g.inputs


def _narrowing(scales: Requantization) -> tuple[int, ...]:
    return scales.left, scales.right, scales.low, scales.high


def _braced(item: object) -> str:
    return f"{{{', '.join(map(_braced, item))}}}" if isinstance(item, tuple) else str(item)
