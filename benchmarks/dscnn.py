"""Times one unchanged .pte in ExecuTorch's runtime, with its own kernels and with edgekern's.

    python benchmarks/dscnn.py [FOLDER]

FOLDER keeps the model and the build, so that a second run only measures.
"""

import re
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from machine import cpu_name  # noqa: E402
from support.executorch import VERSIONS, ExecuTorch  # noqa: E402
from support.tools import cmake_build  # noqa: E402

ROUNDS = 9
# Inferences in one round, which then takes each side about as long.
REPEATS = {"stock": 15, "edgekern": 1000}


def prepare(executorch: ExecuTorch, folder: Path) -> None:
    model = folder / "dscnn.pte"
    if not model.exists():
        import zoo

        zoo.export("dscnn", zoo.MODELS["dscnn"](), folder, peers=False)
    options = (executorch.cmake_option, f"-DMODEL={model}", "-DCMAKE_BUILD_TYPE=Release")
    cmake_build(HERE / "dscnn_plugin", folder / "build", *options)


def milliseconds(executorch: ExecuTorch, side: str, folder: Path) -> float:
    """The median of one round, whose result must be eager PyTorch's."""
    if side == "stock":
        setup = ["load", executorch.stock_kernels]
    else:
        setup = ["load", folder / "build/libplugin.so", "table", "ours"]
    inputs = [np.load(folder / "dscnn.inputs.npz")["arr_0"]]
    (output,), done = executorch.run(
        setup, folder / "dscnn.pte", inputs, folder / "io", then=("time", REPEATS[side])
    )
    np.testing.assert_allclose(output, np.load(folder / "dscnn.expected.npz")["arr_0"], rtol=1e-4)
    return float(re.findall(r"median_ms (\S+)", done.stdout)[0])


def main(folder: Path) -> None:
    executorch = ExecuTorch.find(VERSIONS[0], folder)
    prepare(executorch, folder)
    rounds = [
        {side: milliseconds(executorch, side, folder) for side in REPEATS} for _ in range(ROUNDS)
    ]
    stock, ours = (statistics.median(times[side] for times in rounds) for side in REPEATS)
    print(f"CPU: {cpu_name()}")
    print(f"dscnn in ExecuTorch {VERSIONS[0]}, its own kernels: {stock:.3f} ms")
    print(f"dscnn in ExecuTorch {VERSIONS[0]}, edgekern's kernels: {ours:.3f} ms")
    print(f"ratio: {stock / ours:.0f}x (medians of {ROUNDS} interleaved rounds)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else temporary).resolve())
