"""Python kernels in a user's CMake project: rebuilds, other targets, and ExecuTorch's runtime."""

import re

import numpy as np
import pytest

from support.programs import call, tensor, write_program
from support.tools import long, require_tool, run, write

TWO_REGISTRIES = """
edgekern_add_registry(first YAML ops.yaml OPS my::scale_rows.out)
edgekern_add_registry(second YAML ops.yaml OPS my::scale_rows.out my::matmul.out clamp.out)
add_executable(main main.cpp)
target_link_libraries(main PRIVATE first second)
"""


@pytest.mark.parametrize("generator", ["Ninja", long("Unix Makefiles")])
def test_editing_an_imported_file_rebuilds(project, generator):
    def rebuild():
        stdout = run("cmake", "--build", project.folder / "build").stdout
        return set(
            re.findall(r"Generating the|(?:programs_generic|launchers|registry)\.cpp", stdout)
        )

    commands = "edgekern_add_registry(ops YAML ops.yaml OPS my::scale_rows.out)"
    project.build(commands, "-DEDGEKERN_ISA=generic", generator=generator)
    assert rebuild() == set()
    write(project.folder / "sizes.py", "BLOCK = 32\n")
    assert rebuild() == {"Generating the", "programs_generic.cpp", "launchers.cpp"}
    assert rebuild() == set()


@pytest.mark.long
def test_two_registries_in_one_program_on_aarch64(project):
    project.build(
        TWO_REGISTRIES,
        *("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_EXE_LINKER_FLAGS=-static"),
        f"-DCMAKE_C_COMPILER={require_tool('aarch64-linux-gnu-gcc', 'g++-aarch64-linux-gnu')}",
        "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
    )
    assert list(project.folder.rglob("programs_neon.cpp.o"))
    run(require_tool("qemu-aarch64", "qemu-user"), project.folder / "build/main")


def test_cortex_m4_needs_no_heap_and_little_stack(project):
    packages = "gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev"
    flags = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os -fstack-usage"
    project.build(
        "edgekern_add_registry(ops YAML ops.yaml)\nadd_dependencies(ops edgekern_launch)",
        *("-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"),
        f"-DCMAKE_CXX_COMPILER={require_tool('arm-none-eabi-g++', packages)}",
        *("-DCMAKE_C_COMPILER=arm-none-eabi-gcc", f"-DCMAKE_CXX_FLAGS={flags}"),
    )
    build = project.folder / "build"
    libraries = [build / "libops.a", *build.rglob("libedgekern_launch.a")]
    needed = re.findall(r" U (\S+)", run("arm-none-eabi-nm", *libraries).stdout)
    freestanding = r".*edgekern.*|_ZN3ops.*|__aeabi_\w+|mem(cpy|set|move|cmp)|strlen"
    assert [name for name in needed if not re.fullmatch(freestanding, name)] == []

    frames = [line.split("\t") for f in build.rglob("*.su") for line in f.read_text().splitlines()]
    assert any("matmul_kernel" in function for function, *_ in frames)
    assert [frame for frame in frames if int(frame[1]) > 2048 or frame[2] != "static"] == []


@pytest.mark.long
def test_in_executorchs_runtime_with_clang(project, executorch, tmp_path):
    a, b, bias = (tensor("Float", shape) for shape in ((5, 37), (37, 9), (9,)))
    product, scaled, out = (tensor("Float", (5, 9)) for _ in range(3))
    calls = [
        call("my::matmul.out", a, b, product),
        call("my::scale_rows.out", product, None, 0.5, scaled),
        call("aten::addcmul.out", scaled, bias, product, 2, out),
    ]
    model = write_program(project.folder / "m.pte", calls, inputs=[a, b, bias], outputs=[out])
    write(project.folder / "plugin.cpp", "#include <ops/registry.h>\nauto* keep = &ops::kernels;\n")
    project.build(
        "find_package(executorch CONFIG REQUIRED)\n"
        "edgekern_add_registry(ops YAML ops.yaml MODELS m.pte RUNTIME executorch)\n"
        "add_library(plugin SHARED plugin.cpp)\n"
        "target_link_libraries(plugin PRIVATE ops)\n",
        *(executorch.cmake_option, "-DCMAKE_POSITION_INDEPENDENT_CODE=ON"),
        f"-DCMAKE_CXX_COMPILER={require_tool('clang++', 'clang')}",
    )
    random = np.random.default_rng(0)
    a, b, bias = (random.standard_normal(t.sizes, np.float32) for t in (a, b, bias))
    setup = ["load", project.folder / "build/libplugin.so", "table", "ops"]
    (output,), _ = executorch.run(setup, model, [a, b, bias], tmp_path / "io")
    np.testing.assert_allclose(output, (0.5 + 2 * bias) * (a @ b), rtol=1e-4, atol=1e-5)
