"""Times edgekern's two generators beside ExecuTorch's, each as a whole process.

python benchmarks/generator.py [portable] [scaling] [--sizes N...] [--peer-at N]

ExecuTorch's wheel lacks the templates that its generator fills in, so it gets minimal ones with the
same placeholders. Every tool runs with cached bytecode, as an installed package does.
"""

import argparse
import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from machine import cpu_name

PEER = "ExecuTorch"
TOOLS = ("edgekern gen", "drop-in gen", PEER)
SIZES = (1000, 2000, 5000, 10_000, 20_000)

_REGISTRY = '#include "${fn_header}"\nKernel kernels[] = {\n${unboxed_kernels}\n};\n'
_PEER_TEMPLATES = {
    "Functions.h": "${static_dispatch_extra_headers}\n${Functions_declarations}\n",
    "NativeFunctions.h": "${headers}\n${nativeFunctions_declarations}\n",
    "RegisterKernels.h": "// ${generated_comment}\n",
    "RegisterKernels.cpp": _REGISTRY,
    "RegisterCodegenUnboxedKernels.cpp": _REGISTRY,
    "RegisterSchema.cpp": "${aten_schema_registrations}\n${schema_registrations}\n",
    "RegisterDispatchKeyCustomOps.cpp": (
        "${ops_headers}\n${dispatch_anonymous_definitions}\n${static_init_dispatch_registrations}\n"
    ),
}
# Synthetic operators take these in turn. Like portable ones, they have four or five on average.
_ARGUMENTS = (
    "Tensor self",
    "Tensor self, Tensor other, Scalar alpha=1",
    "Tensor self, int[]? dim=None, bool keepdim=False",
    "Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, int groups",
)


def package_dir(name: str) -> Path:
    return Path(next(iter(importlib.util.find_spec(name).submodule_search_locations)))


def peer_command(folder: Path) -> list[str]:
    """ExecuTorch's `gen`, with the flags that it always needs. Writes its templates in `folder`."""
    (folder / "templates").mkdir(parents=True, exist_ok=True)
    for name, text in _PEER_TEMPLATES.items():
        (folder / "templates" / name).write_text(text)
    native = package_dir("torchgen") / "packaged/ATen/native"
    return [
        *(sys.executable, "-m", "executorch.codegen.gen", f"--source-path={folder}"),
        f"--aten-yaml-path={native / 'native_functions.yaml'}",
        f"--tags-path={native / 'tags.yaml'}",
    ]


def synthetic_library(path: Path, count: int) -> Path:
    entries = (
        f"- func: bench::op{i}.out({_ARGUMENTS[i % len(_ARGUMENTS)]}, *, Tensor(a!) out)"
        " -> Tensor(a!)\n"
        f"  kernels:\n    - arg_meta: null\n      kernel_name: bench::op{i}_out\n"
        for i in range(count)
    )
    path.write_text("\n".join(entries))
    return path


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        one = synthetic_library(folder / "one.yaml", 1)
        for tool in TOOLS:
            self.run(tool, one)

    def run(self, tool: str, library: Path) -> Cost:
        """One process, which writes into an empty folder."""
        with tempfile.TemporaryDirectory(dir=self.folder) as output:
            command = self._command(tool, library, output)
            start = time.perf_counter()
            process = subprocess.Popen(command, env=self.environment, cwd=self.folder)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{tool} failed")
        return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))

    def medians(self, tools: tuple[str, ...], library: Path, rounds: int) -> dict[str, Cost]:
        """The tools take turns, so that a drift in the machine's speed reaches them all."""
        runs = [{tool: self.run(tool, library) for tool in tools} for _ in range(rounds)]
        return {
            tool: Cost(
                statistics.median(run[tool].seconds for run in runs),
                max(run[tool].mebibytes for run in runs),
            )
            for tool in tools
        }

    def _command(self, tool: str, library: Path, output: str) -> list[str]:
        module = [sys.executable, "-m"]
        if tool == "edgekern gen":
            return [*module, "edgekern", "gen", str(library), "--runtime=executorch", "-o", output]
        # The drop-in gets the very flags that the peer does.
        command = peer_command(self.folder / "peer")
        if tool != PEER:
            command[2] = "edgekern.compat.executorch.gen"
        return [*command, f"--functions-yaml-path={library}", f"--install-dir={output}"]


def show(label: str, costs: dict[str, Cost]) -> None:
    for tool, cost in costs.items():
        ratio = f"{costs[PEER].seconds / cost.seconds:.1f}x" if PEER in costs else ""
        print(f"{label:<16} {tool:<13} {cost.seconds:8.3f} {cost.mebibytes:9.0f} {ratio:>9}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="portable|scaling")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, metavar="N")
    parser.add_argument("--peer-at", type=int, metavar="N", help="run the peer at this size too")
    parser.add_argument("--rounds", type=int, help="default: 7 for portable, 1 for scaling")
    arguments = parser.parse_args()
    parts = set(arguments.parts) or {"portable", "scaling"}
    if not parts <= {"portable", "scaling"}:
        parser.error("the parts are 'portable' and 'scaling'")

    print(f"CPU: {cpu_name()}\n{'operators':<16} {'tool':<13}  seconds  peak MiB  speed-up")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        if "portable" in parts:
            portable = package_dir("executorch") / "kernels/portable/functions.yaml"
            show("209 (portable)", bench.medians(TOOLS, portable, arguments.rounds or 7))
        if "scaling" in parts:
            for count in sorted({*arguments.sizes, *filter(None, [arguments.peer_at])}):
                library = synthetic_library(bench.folder / "synthetic.yaml", count)
                tools = TOOLS if count == arguments.peer_at else TOOLS[:-1]
                show(f"{count:,}", bench.medians(tools, library, arguments.rounds or 1))


if __name__ == "__main__":
    main()
