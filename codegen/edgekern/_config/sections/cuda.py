import os
from dataclasses import dataclass

from edgekern._config.kinds import ARCHITECTURES, BOOL, TEXT
from edgekern._config.option import computed_option, option


@dataclass(frozen=True)
class Cuda:
    """[Building for a GPU](cuda.md)."""

    cuda_arch: tuple[int, ...] | None = option(
        None,
        ARCHITECTURES,
        "What a model is built for. Unset, `compile` takes the target's, 87 and 90, and `run` its "
        "card's. A launch always asks its card.",
    )
    cuda_graphs: bool = option(
        False, BOOL, "Replays a model's launches as a CUDA graph.", is_forcible=True
    )
    cuda_compiler: str = computed_option(
        lambda: os.environ.get("CUDACXX", ""),
        "`$CUDACXX`, `nvcc` or `/usr/local/cuda/bin/nvcc`",
        TEXT,
        "The CUDA compiler, with any flags of its own.",
    )
