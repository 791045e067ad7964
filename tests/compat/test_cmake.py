"""Codegen.cmake, in a project written for ExecuTorch's."""

import sys

import pytest

from support.programs import call, tensor, write_program
from support.tools import ROOT, edgekern, long, run, write

PROJECT = """
cmake_minimum_required(VERSION 3.28)
project(app LANGUAGES CXX)
set(EXECUTORCH_ROOT "${CMAKE_CURRENT_SOURCE_DIR}/executorch")
find_package(executorch CONFIG REQUIRED)
include("${edgekern_DIR}/Codegen.cmake")
from_utils()

merge_yaml(FUNCTIONS_YAML fast.yaml FALLBACK_YAML "${EXECUTORCH_ROOT}/functions.yaml"
           OUTPUT_DIR "${CMAKE_CURRENT_BINARY_DIR}")
gen_selected_ops(LIB_NAME ops OPS_FROM_MODEL model.pte ROOT_OPS "" INCLUDE_ALL_OPS OFF
                 DTYPE_SELECTIVE_BUILD ON)
set(selection "${gen_selected_ops_output_yaml}")
generate_bindings_for_kernels(LIB_NAME ops FUNCTIONS_YAML "${CMAKE_CURRENT_BINARY_DIR}/merged.yaml"
                              DTYPE_SELECTIVE_BUILD ON ADD_EXCEPTION_BOUNDARY PROVIDED)
gen_operators_lib(LIB_NAME ops KERNEL_LIBS portable_kernels DEPS executorch::runtime
                  DTYPE_SELECTIVE_BUILD ON)
gen_selected_prim_ops_lib(LIB_NAME prims SELECTED_OPS_YAML "${selection}")
gen_selected_max_kernel_num(LIB_NAME size OPLIST_YAMLS "${selection}")

add_executable(app main.cpp)
add_dependencies(app size_max_kernel_num_header)
target_include_directories(app PRIVATE "${size_max_kernel_num_include_dir}")
target_link_libraries(app PRIVATE ops prims executorch::runtime)
"""
KERNELS = """
#include <executorch/runtime/kernel/kernel_runtime_context.h>
#include <cstdio>
#if EXECUTORCH_SELECTIVE_BUILD_DTYPE
#include "selected_op_variants.h"
#endif
using executorch::aten::ScalarType, executorch::aten::Tensor;
using Context = executorch::runtime::KernelRuntimeContext;
namespace k::native {
Tensor& fast(Context&, const Tensor&, Tensor& out) { return out; }
Tensor& relu(Context&, const Tensor&, Tensor& out) { return out; }
Tensor& abs(Context&, const Tensor&, Tensor& out) { return out; }
}
static int shown = std::printf("int:%d ", should_include_kernel_dtype("abs.out", ScalarType::Int));
"""
PRIM_OPS = """
#include <cstdio>
#ifdef ET_PRIM_OPS_SELECTIVE_BUILD
#include "selected_prim_ops.h"
#endif
int et_view();
struct Kernel { Kernel(const char* name, int) { std::printf("%s ", name); } };
static Kernel prim_ops[] = {
    Kernel("prims", 0),
#if !defined(EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD) || defined(INCLUDE_ATEN_SYM_NUMEL)
    Kernel("sym_numel", et_view()),
#endif
};
"""
MAIN = """
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/kernel/selected_max_kernel_num.h>
#include <cstdio>
int main() {
  for (const char* name : {"aten::relu.out", "aten::abs.out"}) {
    if (executorch::runtime::registry_has_op_function(name)) std::printf("%s ", name);
  }
  std::printf("size:%d", EXECUTORCH_SELECTED_MAX_KERNEL_NUM);
}
"""
# As much of ExecuTorch's source tree as the functions read. Its wheel has none of this.
FILES = {
    "CMakeLists.txt": PROJECT,
    "main.cpp": MAIN,
    "fast.yaml": "- op: relu.out\n  kernels: [{arg_meta: {self: Float}, kernel_name: k::fast}]",
    "executorch/functions.yaml": "".join(
        f"- op: {name}.out\n  dispatch: {{CPU: k::{name}}}\n" for name in ("relu", "abs")
    ),
    "executorch/kernels/portable/ops.cpp": KERNELS,
    "executorch/kernels/portable/util.cpp": "",
    "executorch/kernels/prim_ops/register_prim_ops.cpp": PRIM_OPS,
    "executorch/kernels/prim_ops/et_view.cpp": "int et_view() { return 0; }",
    "executorch/tools/cmake/Utils.cmake": "function(from_utils)\nendfunction()",
    "executorch/shim_et/xplat/executorch/build/build_variables.bzl": (
        'PORTABLE_KERNELS_SRCS = ["kernels/portable/" + name for name in ["ops.cpp"]]\n'
        'KERNELS_UTIL_ALL_DEPS_SRCS = ["kernels/portable/util.cpp"]\n'
    ),
}


def configure(folder, *options, status=0):
    flags = (f"-Dedgekern_DIR={ROOT / 'cmake'}", f"-DPYTHON_EXECUTABLE={sys.executable}", *options)
    return run("cmake", "-S", folder, "-B", folder / "build", *flags, status=status)


@pytest.mark.parametrize("generator", ["Ninja", long("Unix Makefiles")])
def test_a_selective_build_follows_its_model(executorch, tmp_path, generator):
    folder = tmp_path / "a project"
    for name, text in FILES.items():
        write(folder / name, text)
    x, number = tensor("Float"), tensor("Int")
    write_program(folder / "model.pte", [call("aten::relu.out", x, x)])
    configure(folder, "-G", generator, executorch.cmake_option)

    def build(status=0):
        return run("cmake", "--build", folder / "build", status=status)

    def shown():
        return set(run(folder / "build/app").stdout.split())

    build()
    assert shown() == {"aten::relu.out", "prims", "int:0", "size:3"}
    assert "Running edgekern" not in build().stdout

    calls = [call("aten::abs.out", number, number), ("aten::sym_numel", (number, 0))]
    write_program(folder / "model.pte", calls)
    build()
    assert shown() == {"aten::abs.out", "prims", "sym_numel", "int:1", "size:4"}

    write_program(folder / "model.pte", [call("aten::neg.out", x, x)])
    failed = build(status=None)
    assert failed.returncode
    assert "'aten::neg.out' is selected, but no library has it" in failed.stdout + failed.stderr


def project(folder, body, languages="NONE"):
    head = f"cmake_minimum_required(VERSION 3.28)\nproject(p LANGUAGES {languages})\n"
    write(folder / "CMakeLists.txt", head + 'include("${edgekern_DIR}/Codegen.cmake")\n' + body)


def test_custom_op_libraries_get_their_sources_and_flags(tmp_path):
    write(tmp_path / "custom.yaml", "- func: my::f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)")
    write(tmp_path / "kernel.cpp", "")
    body = """
    gen_selected_ops(LIB_NAME aot ROOT_OPS my::f.out "aten::add.out,aten::mul.out")
    generate_bindings_for_kernels(LIB_NAME aot CUSTOM_OPS_YAML custom.yaml)
    add_custom_target(generated DEPENDS ${gen_command_sources})
    gen_custom_ops_aot_lib(LIB_NAME aot KERNEL_SOURCES kernel.cpp)
    gen_selected_ops(LIB_NAME shared OPS_SCHEMA_YAML custom.yaml)
    generate_bindings_for_kernels(LIB_NAME shared CUSTOM_OPS_YAML custom.yaml)
    gen_operators_lib(LIB_NAME shared SHARED)
    add_executable(app kernel.cpp)
    target_link_libraries(app shared)
    """
    project(tmp_path, body, "CXX")
    configure(tmp_path, "-G", "Ninja")
    run("cmake", "--build", tmp_path / "build", "--target", "generated")
    assert 'm.def("f.out(' in (tmp_path / "build/aot/RegisterSchema.cpp").read_text()

    def commands(target):
        return run("ninja", "-C", tmp_path / "build", "-t", "commands", target).stdout

    for part in (
        "-DUSE_ATEN_LIB=1",
        "++20",
        "RegisterCPUCustomOps.cpp.o",
        "kernel.cpp.o",
        "libtorch",
    ):
        assert part in commands("aot")
    assert f"--no-as-needed,{tmp_path}/build/libshared.so" in commands("app")


def test_a_torch_for_cuda_is_linked_without_its_package_file(tmp_path):
    torch = tmp_path / "site/torch"
    for name in ("__init__.py", "lib/libtorch_cuda.so", "lib/libtorch_cpu.so", "lib/libc10.so"):
        write(torch / name, "")
    write(tmp_path / "custom.yaml", "- func: my::f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)")
    body = f"""
    set(ENV{{PYTHONPATH}} "{torch.parent}:$ENV{{PYTHONPATH}}")
    gen_selected_ops(LIB_NAME aot ROOT_OPS my::f.out)
    generate_bindings_for_kernels(LIB_NAME aot CUSTOM_OPS_YAML custom.yaml)
    gen_custom_ops_aot_lib(LIB_NAME aot)
    """
    project(tmp_path, body, "CXX")
    configure(tmp_path, "-G", "Ninja")
    commands = run("ninja", "-C", tmp_path / "build", "-t", "commands", "aot").stdout
    assert f"-isystem {torch}/include" in commands
    assert "torch_cpu" in commands
    assert "torch_cuda" not in commands


def test_file_lists_are_appended(tmp_path):
    for name, text in FILES.items():
        write(tmp_path / name, text)
    body = """
    set(EXECUTORCH_ROOT "${CMAKE_CURRENT_SOURCE_DIR}/executorch")
    set(sources own.cpp)
    executorch_append_filelist(PORTABLE_KERNELS_SRCS sources)
    executorch_load_build_variables()
    message("<${sources}> <${_kernels_util_all_deps__srcs}>")
    """
    project(tmp_path, body)
    shown = configure(tmp_path, "-G", "Ninja").stderr
    assert "<own.cpp;kernels/portable/ops.cpp> <kernels/portable/util.cpp>" in shown


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('gen_selected_ops("functions.yaml" "" "")', "unknown arguments: functions.yaml"),
        ("gen_selected_ops(LIB_NAME a DTYPE_SELECTIVE_BUILD ON)", "needs OPS_FROM_MODEL"),
        ("generate_bindings_for_kernels(FUNCTIONS_YAML a.yaml)", "LIB_NAME needs a value"),
        ("gen_selected_max_kernel_num(LIB_NAME a OPLIST_YAMLS a.yaml)", "EXECUTORCH_ROOT must be"),
    ],
)
def test_a_wrong_call_stops_the_configuration(tmp_path, line, message):
    project(tmp_path, line)
    assert message in configure(tmp_path, "-G", "Ninja", status=1).stderr


def test_cmake_dir_holds_the_module(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEKERN_CACHE_DIR", str(tmp_path / "cache"))
    body = """
    gen_selected_ops(LIB_NAME ops ROOT_OPS aten::add.out)
    add_custom_target(selection ALL DEPENDS "${gen_selected_ops_output_yaml}")
    """
    project(tmp_path, body)
    package = f"-Dedgekern_DIR={edgekern('cmake-dir').stdout.strip()}"
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", package)
    run("cmake", "--build", tmp_path / "build")
    assert "aten::add.out" in (tmp_path / "build/ops/selected_operators.yaml").read_text()
