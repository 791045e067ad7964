"""A project's only model has the kernel library compiled only while it needs it."""

from support.programs import call, tensor, write_program
from support.tools import cmake_build, cmake_configure, run, write

PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES C CXX)
add_compile_options(-Wall -Wextra -Werror)
find_package(edgekern CONFIG REQUIRED)
edgekern_add_model(tiny MODEL tiny.pte TARGET generic)
add_executable(app main.c)
target_link_libraries(app PRIVATE tiny)
"""
MAIN = r"""
#include <stdio.h>
#include <tiny/model.h>

static char arena[TINY_ARENA_BYTES(1)];

int main(void) {
  const float x[] = {-1, 4, -3};
  float y[3];
  tiny_model model;
  if (tiny_init(&model, arena, sizeof arena, 0).error || tiny_forward(&model, x, y).error) return 1;
  printf("%g %g %g", y[0], y[1], y[2]);
}
"""


def write_model(folder, operator, *arguments):
    x, out = tensor(sizes=[3]), tensor(sizes=[3])
    calls = [call(operator, x, *arguments, out)]
    write_program(folder / "tiny.pte", calls, inputs=[x], outputs=[out])


def write_project(folder, more=""):
    write(folder / "CMakeLists.txt", PROJECT + more)
    write(folder / "main.c", MAIN)
    write_model(folder, "aten::abs.out")


def test_the_library_is_empty_until_the_model_calls_it(tmp_path):
    source, build = tmp_path / "my project", tmp_path / "my build"
    write_project(source)
    cmake_build(source, build, "-DEDGEKERN_ISA=generic", "-DCMAKE_BUILD_TYPE=MinSizeRel")
    assert run(build / "app").stdout == "1 4 3"
    assert " T " not in run("nm", next(build.rglob("libedgekern_kernels.a"))).stdout
    assert "no work to do" in run("cmake", "--build", build).stdout

    write_model(source, "aten::cumsum.out", 0, None)
    run("cmake", "--build", build)
    assert run(build / "app").stdout == "-1 3 0"


def test_the_library_waits_for_no_model_if_it_has_a_second_user(tmp_path):
    write_project(tmp_path, "edgekern_add_registry(ops YAML builtin OPS aten::cumsum.out)")
    cmake_configure(tmp_path, tmp_path / "build")
    commands = run("ninja", "-C", tmp_path / "build", "-t", "commands", "edgekern_kernels").stdout
    assert "gemm.cpp" in commands
    assert "tiny" not in commands
