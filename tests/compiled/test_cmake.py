"""edgekern_add_model, and the C API from a program in C."""

import shutil

import numpy as np
import pytest
import torch

from support.compiled import Program, assert_close
from support.programs import call, tensor, write_program
from support.tools import cmake_build, edgekern, run, write

OPS = """
- op: relu.out
  signature: edgekern
  kernels:
    - arg_meta: {self: [Float, contiguous], out: [Float, contiguous]}
      kernel_name: my::leaky
- func: "my::tally.out(Tensor x, Tensor(a!) count, str how, *, Tensor(b!) out) -> Tensor(b!)"
  signature: edgekern
  kernels:
    - arg_meta: null
      kernel_name: my::tally
"""
KERNELS = """
#include <edgekern/kernel.h>

using namespace edgekern;

namespace my::native {

Tensor& leaky(KernelContext&, const Tensor& x, Tensor& out) {
  for (ptrdiff_t i = 0; i < x.numel(); ++i) {
    const float value = x.const_data_ptr<float>()[i];
    out.mutable_data_ptr<float>()[i] = value < 0 ? value / 2 : value;
  }
  return out;
}

Tensor& tally(KernelContext& context, const Tensor& x, Tensor& count, std::string_view how,
              Tensor& out) {
  if (!context.allocate_temp(300000)) return out;
  const float calls = *count.mutable_data_ptr<float>() += static_cast<float>(how.size());
  for (ptrdiff_t i = 0; i < x.numel(); ++i) {
    out.mutable_data_ptr<float>()[i] = x.const_data_ptr<float>()[i] + calls;
  }
  return out;
}

}  // namespace my::native
"""
PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES C CXX)
add_compile_options(-Wall -Wextra -Werror)
find_package(edgekern CONFIG REQUIRED)
edgekern_add_model(kws MODEL "the model.pte" YAML ops.yaml SOURCES kernels.cpp TARGET generic)
add_subdirectory(out/plain)
add_executable(app main.c)
target_link_libraries(app PRIVATE kws plain m -pthread)
set_target_properties(app PROPERTIES C_STANDARD 99 LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")  # No libstdc++.
"""
MAIN = """
#include <kws/model.h>
#include <plain/model.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

struct instance {
  kws_model model;
  char spacer, arena[KWS_ARENA_BYTES(1)];
  float input[10], output[6];
};
static struct instance instances[2];

static void* work(void* argument) {
  struct instance* own = argument;
  for (int i = 0; i < 2000; ++i) {
    if (kws_forward(&own->model, own->input, own->output).error) return own;
  }
  return NULL;
}

static void show(const float* values) {
  for (int i = 0; i < 6; ++i) printf("%.9g%c", values[i], i == 5 ? '\\n' : ' ');
}

int main(void) {
  struct instance* first = instances;
  if (!kws_init(&first->model, first->arena, KWS_ARENA_BYTES(1) - 1, NULL).error) return 1;
  if (!kws_forward(&first->model, first->input, first->output).error) return 2;

  pthread_t threads[2];
  for (int n = 0; n < 2; ++n) {
    struct instance* own = instances + n;
    for (int i = 0; i < 10; ++i) own->input[i] = (float)(i - 4) * (n ? -0.5f : 1.0f);
    if (kws_init(&own->model, own->arena, sizeof own->arena, NULL).error) return 3;
    pthread_create(&threads[n], NULL, work, own);
  }
  for (int n = 0; n < 2; ++n) {
    void* failed;
    if (pthread_join(threads[n], &failed) || failed) return 4;
    show(instances[n].output);
  }

  static char arena[PLAIN_ARENA_BYTES(1)];
  plain_model plain;
  const int32_t sizes[] = {2, 5}, result_sizes[] = {2, 3};
  edgekern_tensor x = {.data = first->input, .sizes = sizes, .dim = 2};
  edgekern_tensor y = {.data = first->output, .sizes = result_sizes, .dim = 2};
  edgekern_value in = {EDGEKERN_TAG_TENSOR, {.tensor = &x}}, out = {EDGEKERN_TAG_TENSOR, {&y}};
  y.dtype = EDGEKERN_DTYPE_FLOAT;
  plain_init(&plain, arena, sizeof arena, NULL);
  if (plain_call(&plain, "forward", &in, 1, &out, 1).error != EDGEKERN_INVALID_TYPE) return 5;
  x.dtype = EDGEKERN_DTYPE_FLOAT;
  if (plain_call(&plain, "forward", &in, 1, &out, 1).error) return 6;
  show(first->output);
  return 0;
}
"""


def test_a_c_program_with_two_models_and_an_override(network, tmp_path):
    path, module, _ = network
    source = tmp_path / "my project"
    files = {"CMakeLists.txt": PROJECT, "ops.yaml": OPS, "kernels.cpp": KERNELS, "main.c": MAIN}
    for name, text in files.items():
        write(source / name, text)
    shutil.copy(path, source / "the model.pte")
    edgekern("compile", path, "-o", source / "out", "--name", "plain")
    build = source / "build"
    cmake_build(source, build, "-DEDGEKERN_ISA=generic", "-DCMAKE_BUILD_TYPE=MinSizeRel")

    done = run(build / "app")
    rows = [np.array(line.split(), "f").reshape(2, 3) for line in done.stdout.splitlines()]
    x = torch.arange(-4.0, 6).view(2, 5)
    overridden = torch.nn.Sequential(module[0], torch.nn.LeakyReLU(0.5), *module[2:])
    assert_close(rows, [overridden(x), overridden(x * -0.5), module(x)])
    assert "the arena needs" in done.stderr
    assert "input_0 must be Float [2, 5], contiguous" in done.stderr
    undefined = run("nm", "-u", build / "app").stdout
    assert not any(name in undefined for name in ("alloc", "_Znw", "__cxa_guard"))

    assert "no work to do" in run("cmake", "--build", build).stdout
    write_program(source / "the model.pte", [call("my::absent.out", tensor(), tensor())])
    assert "missing operator my::absent.out" in run("cmake", "--build", build, status=1).stdout


def test_a_custom_operator_that_changes_a_buffer_and_needs_scratch(tmp_path):
    x, count, between, out = tensor(), tensor(sizes=[1]), tensor(), tensor()
    calls = [call("my::tally.out", x, count, 'a\0"', between), call("aten::neg.out", between, out)]
    model = write_program(tmp_path / "m.pte", calls, inputs=[x], outputs=[out])
    ops, kernels = write(tmp_path / "ops.yaml", OPS), write(tmp_path / "kernels.cpp", KERNELS)
    flags = ("--name", "model", "--library", ops, "--source", kernels)
    assert "kernel_scratch_bytes" in edgekern("run", model, *flags, status=1).stderr

    job = {"libraries": (str(ops),), "sources": (str(kernels),)}
    program = Program(model, "host", "kernel_scratch_bytes=300k", **job)
    value = torch.randn(2, 3)
    first, second = program.calls([("forward", [value])] * 2)
    assert_close(first + second, [-(value + 3), -(value + 6)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("kws", "MODEL needs a .pte file"), ("kws MODEL m.pte FAST", "unknown arguments: FAST")],
)
def test_wrong_arguments(tmp_path, arguments, message):
    text = PROJECT[: PROJECT.index("edgekern_add_model")] + f"edgekern_add_model({arguments})"
    with pytest.raises(AssertionError, match=message):
        cmake_build(write(tmp_path / "CMakeLists.txt", text).parent, tmp_path / "build")
