"""Times finding the kernel for a call among 1,900, in our registry and in ExecuTorch's."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from edgekern.declarations.aten import AtenTable  # noqa: E402
from machine import cpu_name  # noqa: E402
from support.executorch import VERSIONS, ExecuTorch  # noqa: E402
from support.native import RUNTIME_SOURCES, compile_cpp  # noqa: E402
from support.tools import edgekern, run, write  # noqa: E402

KERNELS = 1900
DTYPES = ("Int", "Long", "Half", "Float")  # In turn, as lookup.cpp expects.
ENTRY = """\
- func: {name}(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  type_alias: {{T: {dtype}}}
  dim_order_alias: {{D: [0, 1]}}
  kernels: [{{arg_meta: {{self: [T, D], other: [T, D], out: [T, D]}}, kernel_name: bench::kernel}}]
"""


def build(folder: Path) -> None:
    """The names are ATen's, so that their lengths and common prefixes are real."""
    names = random.Random(0).sample(sorted(AtenTable.shipped().schemas), KERNELS)
    entries = (ENTRY.format(name=name, dtype=DTYPES[i % 4]) for i, name in enumerate(names))
    library = write(folder / "ops.yaml", "".join(entries))
    edgekern("gen", library, "-o", folder)
    executorch = ExecuTorch.find(VERSIONS[0], folder)
    sources = [HERE / "lookup.cpp", folder / "ops/registry.cpp", *RUNTIME_SOURCES]
    flags = ("-O2", "-fno-exceptions", f"-I{folder}", *executorch.compile_flags)
    compile_cpp(*flags, *sources, *executorch.link_flags, "-o", folder / "lookup")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="keeps the build, so a second run only measures")
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(folder or temporary).resolve()
        if not (work / "lookup").exists():
            build(work)
        print(f"CPU: {cpu_name()}\n{run(work / 'lookup').stdout}", end="")
