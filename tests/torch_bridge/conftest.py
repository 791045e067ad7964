import itertools
import warnings
from pathlib import Path

import pytest

from support.native import shared_library
from support.tools import edgekern, write

HERE = Path(__file__).parent
_numbers = itertools.count()


@pytest.fixture(scope="session")
def built_kernels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bridge")
    edgekern("gen", HERE / "ops.yaml", HERE / "eager_only.yaml", "-o", folder, "--name", "ours")
    sources = (folder / "ours/registry.cpp", HERE / "kernels.cpp")
    return shared_library(folder / "libours.so", *sources)


@pytest.fixture(scope="session")
def bridge(built_kernels):
    """The operators of ops.yaml, with their kernels."""
    import torch

    from edgekern.torch import load_library

    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        load_library(HERE / "ops.yaml", kernels=built_kernels)
    return torch.ops.bridge


@pytest.fixture
def declare(tmp_path):
    """Loads YAML, and returns its operators. `ns` in it stands for a namespace of this test."""
    import torch

    from edgekern.torch import load_library

    namespace = f"declared{next(_numbers)}"

    def load(text, outputs=None):
        path = write(tmp_path / "ops.yaml", text.replace("ns::", f"{namespace}::"))
        functions = {f"{namespace}::{name}": f for name, f in (outputs or {}).items()}
        load_library(path, outputs=functions)
        return getattr(torch.ops, namespace)

    load.namespace = namespace
    return load
