"""What the zoo's int8 models cost on emulated boards, and what they may cost."""

import json
from pathlib import Path

import numpy as np

from support.tools import edgekern

CORES = ("cortex-m4", "cortex-m55")
# Instructions for one inference on each core. They are recorded from CMSIS-NN of July 2026, built
# with -Ofast: the same lists of layers, called through its wrapper functions with no interpreter,
# and counted under QEMU as ours are. They leave out input quantization and softmax; ours do not.
CMSIS_NN = {
    "dscnn_int8": (7_838_920, 1_778_437),
    "resnet8_int8": (29_844_640, 4_803_031),
    "mobilenet_v1_int8": (24_711_200, 6_424_031),
    "autoencoder_int8": (579_520, 147_250),
}
MOST_RATIO = 0.9
# Code is that of the whole image but the weights, with start-up code and the harness.
MOST_BYTES = {
    "dscnn_int8": {"arena_bytes": 18_000, "code_bytes": 16 << 10, "stack_bytes": 2 << 10},
    "resnet8_int8": {"arena_bytes": 52_000},
    "mobilenet_v1_int8": {"arena_bytes": 58_000},
    "autoencoder_int8": {"arena_bytes": 2_000},
}
# Relative, in the L2 norm. PyTorch sums in floats, so some codes of each layer are a step away.
# How those add up depends on the export: XNNPACK can be off by 0.046 on mobilenet_v1.
INT8_TOLERANCE = 5e-2


def measure(stem: Path, core: str, scratch: Path, *flags: str) -> dict:
    """The fields of `run --json` and `ratio`, once the outputs have proved to be PyTorch's."""
    outputs = scratch / "outputs.npz"
    files = ["--inputs", f"{stem}.inputs.npz", "--outputs", outputs]
    done = edgekern("run", f"{stem}.pte", "--target", core, "--json", *files, *flags)
    ours, theirs = (np.load(path)["arr_0"] for path in (outputs, f"{stem}.expected.npz"))
    error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    assert error <= INT8_TOLERANCE, f"{stem.name} on {core} is off by {error:.2g}"
    figures = json.loads(done.stdout)
    return {**figures, "ratio": figures["instructions"] / CMSIS_NN[stem.name][CORES.index(core)]}


def over_limits(name: str, figures: dict) -> dict:
    limits = {"ratio": MOST_RATIO, **MOST_BYTES[name]}
    return {key: figures[key] for key, most in limits.items() if figures[key] > most}
