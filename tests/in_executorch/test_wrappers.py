"""What the wrappers and the bridge do in the real runtime besides picking a kernel."""

import numpy as np
import pytest

from support.programs import call, tensor, write_program
from support.tools import edgekern, write

LIBRARY = """
- func: my::head.out(Tensor x, int n, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  dispatch: {CPU: my::head}
- func: my::double_(Tensor(a!) self) -> Tensor(a!)
  signature: edgekern
  dispatch: {CPU: my::double_}
- {op: abs.out, signature: edgekern}
- {op: neg.out}
"""
KERNELS = """
#include "ops/registry.cpp"
#include "stubs/at_abs_out.cpp"
#include "stubs/at_neg_out.cpp"
using namespace edgekern;
// The first n elements, by way of scratch memory.
Tensor& my::native::head(KernelContext& context, const Tensor& x, int64_t n, Tensor& out) {
  const SizesType sizes[] = {static_cast<SizesType>(n)};
  EDGEKERN_CHECK(context, resize_tensor(out, sizes) == Error::Ok, InvalidArgument, out, "too long");
  void* scratch = context.allocate_temp(out.nbytes(), 64);
  memcpy(out.mutable_data_ptr(), memcpy(scratch, x.const_data_ptr(), out.nbytes()), out.nbytes());
  return out;
}
Tensor& my::native::double_(KernelContext&, Tensor& self) {
  for (ptrdiff_t i = 0; i < self.numel(); ++i) self.mutable_data_ptr<float>()[i] *= 2;
  return self;
}
"""
X, OUT = tensor(sizes=[4]), tensor(sizes=[4], dynamic=True)


@pytest.fixture(scope="module")
def run_calls(executorch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrappers")
    library = write(folder / "ops.yaml", LIBRARY)
    edgekern("gen", library, "-o", folder, "--runtime", "executorch")
    edgekern("stubs", library, "-o", folder / "stubs", "--runtime", "executorch")
    built = executorch.shared_library(folder / "ops.so", write(folder / "all.cpp", KERNELS))

    def run(calls, status=0):
        model = write_program(folder / "model.pte", calls, inputs=[X], outputs=[OUT])
        inputs = [np.arange(1, 5, dtype=np.float32)]
        return executorch.run(["load", built, "table", "ops"], model, inputs, folder, status=status)

    return run


def test_a_kernel_resizes_its_output_and_gets_scratch(run_calls):
    (output,), _ = run_calls([call("my::head.out", X, 3, OUT)])
    assert output.tolist() == [1, 2, 3]


def test_an_in_place_result_reaches_the_return_slot(run_calls):
    (output,), _ = run_calls([("my::double_", (X, OUT))])
    assert output.tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize(
    ("step", "code", "message"),
    [
        (call("my::head.out", X, 5, OUT), 0x12, "my::head.out: too long"),
        (call("my::head.out", X, OUT), 0x23, "wrong number of arguments"),
        (call("my::head.out", X, "3", OUT), 0x13, "not of the schema's type"),
        (call("aten::abs.out", X, OUT), 0x11, "at::native::abs_out is a stub"),
        (call("aten::neg.out", X, OUT), 0x11, "at::native::neg_out is a stub"),
    ],
)
def test_a_failure_is_an_error_with_a_message(run_calls, step, code, message):
    _, done = run_calls([step], status=1)
    assert message in done.stderr
    assert f"forward failed: {code:#x}" in done.stderr
