"""The built-in YAML and kernels, built by CMake, run a real exported model in the real runtime."""

import numpy as np
import pytest

from support.tools import cmake_build, write

PROJECT = """
cmake_minimum_required(VERSION 3.28)
project(kws LANGUAGES CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Werror)
find_package(executorch CONFIG REQUIRED)
find_package(edgekern CONFIG REQUIRED)
edgekern_add_registry(kws YAML builtin MODELS "${MODEL}" RUNTIME executorch)
add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE kws)
"""
PLUGIN = "#include <kws/registry.h>\nauto* keep = &kws::kernels;\n"


@pytest.fixture(scope="module")
def dscnn(tmp_path_factory):
    import zoo

    folder = tmp_path_factory.mktemp("dscnn")
    zoo.export("dscnn", zoo.MODELS["dscnn"](), folder, peers=False)
    return folder


def test_dscnn_matches_eager_pytorch(each_executorch, dscnn, tmp_path):
    write(tmp_path / "CMakeLists.txt", PROJECT)
    write(tmp_path / "plugin.cpp", PLUGIN)
    model = dscnn / "dscnn.pte"
    cmake_build(tmp_path, tmp_path / "build", each_executorch.cmake_option, f"-DMODEL={model}")
    inputs = [np.load(dscnn / "dscnn.inputs.npz")["arr_0"]]
    expected = np.load(dscnn / "dscnn.expected.npz")["arr_0"]

    ours = ["load", tmp_path / "build/libplugin.so"]
    for setup in ([*ours, "table", "kws"], [*ours, "register", "kws"]):
        (output,), _ = each_executorch.run(setup, model, inputs, tmp_path / "io")
        np.testing.assert_allclose(output, expected, rtol=1e-4)
