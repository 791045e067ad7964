"""The built-in YAML and kernels, built by CMake, run real exported models in the real runtime."""

from pathlib import Path

import pytest

from support.code_size import FOR_SIZE, added_bytes
from support.zoo_models import Model, build_plugin

NAMES = ("dscnn", "resnet8", "autoencoder", "mobilenet_v1_channels_last")
SETUPS = {
    "one thread": ("table", "ours", "threads", 1),
    "registered globally": ("register", "ours", "threads", 1),
    "ExecuTorch's pool": ("table", "ours", "threads", 3),
    "our pool": ("table", "ours", "pool", 3),
}


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    import zoo

    folder = tmp_path_factory.mktemp("zoo")
    examples = {"mobilenet_v1_channels_last": zoo.channels_last(zoo.MODELS["mobilenet_v1"]())}
    return {name: Model(folder, name).export(examples.get(name)) for name in NAMES}


@pytest.fixture(scope="module")
def plugin(each_executorch, models, tmp_path_factory):
    """The versions take turns in one build folder, so that the library is compiled once."""
    isa = "avx2" if " avx2 " in Path("/proc/cpuinfo").read_text() else "generic"
    build = tmp_path_factory.getbasetemp() / "zoo_plugin"
    return build_plugin(each_executorch, models.values(), build, f"-DEDGEKERN_ISA={isa}")


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("name", NAMES)
def test_model_matches_eager_pytorch(each_executorch, plugin, models, name, setup, tmp_path):
    models[name].run(each_executorch, ("load", plugin, *SETUPS[setup]), tmp_path)


def test_dscnn_needs_at_most_40_kilobytes(models, tmp_path):
    model = f"-DMODEL={models['dscnn'].program}"
    assert added_bytes(tmp_path, FOR_SIZE, "-DEDGEKERN_ISA=avx2", model) <= 40_000
