"""From a module to CUDA C++: one or two kernels, and the host function that launches them."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code, Names
from edgekern.emit.tile.cuda.barriers import Barriers
from edgekern.emit.tile.cuda.blocks import CudaWriter
from edgekern.emit.tile.cuda.context import Context
from edgekern.emit.tile.cuda.interface import CudaKernel, CudaOptions
from edgekern.emit.tile.cuda.layouts import LANE_BITS, THREAD, log2
from edgekern.emit.tile.cuda.plan import Plan
from edgekern.emit.tile.cuda.products import Product, warpgroup_products
from edgekern.emit.tile.cuda.promises import Promises, promised, test_of, worth_testing
from edgekern.emit.tile.forms import Uniform
from edgekern.emit.tile.preparation import (
    function_head,
    optimised_body,
    parameter_type,
    written_parameters,
)
from edgekern.emit.tile.sites import Sites
from edgekern.errors import CompilationError, Diagnostic
from edgekern.ir import ops
from edgekern.ir.aliasing import Aliasing
from edgekern.ir.ops import Block, Module
from edgekern.ir.passes.rewrite import blocks_of

_GPU = "::edgekern::gpu"
# Of a block on sm_90. A card that has less refuses the launch.
_MOST_SHARED_BYTES = 227 * 1024
# Pipelines get fewer stages until a kernel fits every card since sm_80, or sm_87 if it asks.
_DEFAULT_ROOM, _ROOM = 98 * 1024, 162 * 1024
_DEFAULT_STAGES, _MOST_STAGES = 3, 8


def render_cuda_kernel(module: Module, name: str, options: CudaOptions) -> CudaKernel:
    """`module` is left as it is."""
    body = optimised_body(module, options)
    warps = _default_warps(body) if options.num_warps is None else options.num_warps
    if warps not in (1, 2, 4, 8, 16, 32):
        message = f"num_warps must be a power of two up to 32, not {warps}"
        raise CompilationError(Diagnostic(message, module.kernel.location))
    renderer = _Renderer(body, options, LANE_BITS + log2(warps))

    if options.facts is not None:
        variants = [renderer.variant(f"{name}_kernel", promised(body, options.facts))]
    else:
        variants = [renderer.variant(f"{name}_general", {})]
        if promises := worth_testing(body):
            variants.insert(0, renderer.variant(f"{name}_aligned", promises))
    if (needed := max(variant.shared_bytes for variant in variants)) > _MOST_SHARED_BYTES:
        message = f"{module.kernel.name} needs {needed} bytes of shared memory, and no card has "
        message += f"more than {_MOST_SHARED_BYTES} for a program: use smaller tiles"
        raise CompilationError(Diagnostic(message, module.kernel.location))

    head = function_head(
        f"{_GPU}::Outcome {name}", [f"const {_GPU}::Launch& launch", *renderer.parameters]
    )
    kernels = "\n".join(variant.definition for variant in variants)
    return CudaKernel(
        declaration=f"{head};\n",
        definition=f"{kernels}\n{head} {{\n{renderer.launches(variants)}}}\n",
        parameter_types=tuple(map(parameter_type, body.params)),
        written=written_parameters(body, renderer.aliasing),
        sites=tuple(renderer.sites),
    )


def _default_warps(body: Block) -> int:
    """Enough that the sums of products fit in registers, or that a thread has 8 to 32 elements."""
    sums = max(
        sum(
            op.result.type.numel * (1 if Product.of(op).uses_tensor_cores else 2)
            for op in block.ops
            if isinstance(op, ops.Dot)
        )
        for block in blocks_of(body)
    )
    if sums:
        return 4 if sums <= 128 * 128 else 8
    largest = max((value.type.numel for op in body.walk() for value in op.results), default=1)
    return max(1, min(largest // 256, 4), min(largest // 512, 8), min(largest // 1024, 16))


@dataclass(frozen=True)
class _Variant:
    name: str
    promises: Promises
    definition: str
    shared_bytes: int


class _Renderer:
    def __init__(self, body: Block, options: CudaOptions, thread_bits: int) -> None:
        self._body, self._options, self._thread_bits = body, options, thread_bits
        self.aliasing = Aliasing(body, options.overlaps)
        self.sites = Sites()
        self._fresh = Names()
        self._names = {param: self._fresh.fresh(param.name) for param in body.params}
        self.parameters = [f"{parameter_type(p)} {name}" for p, name in self._names.items()]
        self._arguments = "".join(f", {name}" for name in self._names.values())

    def variant(self, name: str, promises: Promises) -> _Variant:
        body, bits = self._body, self._thread_bits
        text, size = self._fitting(Plan(body, promises, bits, frozenset()), promises)
        if products := warpgroup_products(body, bits):
            hopper, its_size = self._fitting(Plan(body, promises, bits, products), promises)
            text = f"#if EDGEKERN_WARPGROUPS\n{hopper}#else\n{text}#endif\n"
            size = max(size, its_size)
        return _Variant(name, promises, self._kernel(name, text), size)

    def _fitting(self, plan: Plan, promises: Promises) -> tuple[str, int]:
        """A program's statements, and the bytes of shared memory that they need."""
        asked = self._options.num_stages
        stages, room = (_DEFAULT_STAGES, _DEFAULT_ROOM) if asked is None else (asked, _ROOM)
        for count in range(min(max(stages, 1), _MOST_STAGES), 0, -1):
            barriers = Barriers(self.aliasing)
            context = Context(self._options, plan, count, self.aliasing, barriers, self.sites)
            code = self._program(context, promises)
            if context.arena.size <= room:
                break
        return code.render(self._options.line_name), context.arena.size

    def _program(self, context: Context, promises: Promises) -> Code:
        code = Code(self._fresh)
        code.do(f"using namespace {_GPU};")
        code.do(f"[[maybe_unused]] const int32_t {THREAD} = threadIdx.x;")
        for param, text in self._names.items():
            element = param.type.element
            if param in promises and (constant := promises[param].constant) is not None:
                text = spelling.literal(constant, element)
            context.scalars[param] = Uniform(code.define(spelling.rounded(text, element)))
        CudaWriter(context).write_block(self._body, code)
        code.do("return 0;")
        context.barriers.place(code)
        code.tidy()
        return code

    def _kernel(self, name: str, statements: str) -> str:
        body, options, threads = self._body, self._options, 1 << self._thread_bits
        program = function_head(
            f"static EDGEKERN_DEVICE ::edgekern::tile::Fault {name}_program",
            [f"{_GPU}::Program& program", *self.parameters],
            "[[maybe_unused]] ",
        )
        grid = f"const {_GPU}::Grid<{len(body.params) if options.checked else 0}> grid"
        kernel = f"static __global__ void __launch_bounds__({threads}) {name}"
        run = f"{name}_program(program{self._arguments})"
        run = f"{_GPU}::report(grid, program, {run})" if self.sites else run
        return (
            f"{program} {{\n{statements}}}\n\n"
            f"{function_head(kernel, [grid, *self.parameters])} {{\n"
            f"  {_GPU}::Program program(grid);\n  {run};\n}}\n"
        )

    def launches(self, variants: list[_Variant]) -> str:
        """The last variant takes whatever the others do not."""
        code = Code(self._fresh)
        for variant in variants:
            tests = [test_of(promise, self._names[p]) for p, promise in variant.promises.items()]
            inside = code if variant is variants[-1] else code.open(f"if ({' && '.join(tests)})")
            function = "run_and_wait" if self.sites else "run"
            shape = f"{{{1 << self._thread_bits}, {variant.shared_bytes}}}"
            inside.do(
                f"return {_GPU}::{function}(launch, {variant.name}, {shape}{self._arguments});"
            )
        return code.render(self._options.line_name)
