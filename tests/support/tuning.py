"""A model whose own operator has an `@autotune`, and helpers for profiles."""

import json

from support.programs import call, tensor, write_program
from support.tools import write

# BLOCK=1 is slow, and is the default. FACTOR=3 is the fastest, and wrong.
KERNEL = """
import edgekern
import edgekern.language as tl

CONFIGS = [
    edgekern.Config({"BLOCK": 1, "FACTOR": 2}),
    edgekern.Config({"BLOCK": 256, "FACTOR": 3}),
    edgekern.Config({"BLOCK": 128, "FACTOR": 2}),
]


@edgekern.autotune(CONFIGS, key=["n"])
@edgekern.jit
def twice_kernel(x, out, n, BLOCK: tl.constexpr, FACTOR: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) * FACTOR, mask=i < n)


def twice(x, *, out):
    out.resize_(x.shape)
    n = x.numel()
    twice_kernel[lambda meta: (edgekern.cdiv(n, meta["BLOCK"]),)](x, out, n)
"""
OPS = """
- func: "my::twice.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)"
  kernels:
    - arg_meta: {x: [Float, contiguous], out: [Float, contiguous]}
      python: twice.py:twice
"""


def write_twice(folder, *sizes):
    """The model, which doubles an input of each size, and the flag for its library."""
    write(folder / "twice.py", KERNEL)
    inputs, outputs = ([tensor("Float", [size]) for size in sizes] for _ in range(2))
    calls = [call("my::twice.out", x, y) for x, y in zip(inputs, outputs, strict=True)]
    model = write_program(folder / "doubler.pte", calls, inputs=inputs, outputs=outputs)
    return model, f"--library={write(folder / 'ops.yaml', OPS)}"


def write_product(path, rows=24, depth=40, columns=48):
    shapes = (rows, depth), (depth, columns), (rows, columns)
    left, right, out = (tensor("Float", shape) for shape in shapes)
    calls = [call("aten::mm.out", left, right, out)]
    return write_program(path, calls, inputs=[left, right], outputs=[out])


def models_in(profile):
    return json.loads(profile.read_text())["models"]
