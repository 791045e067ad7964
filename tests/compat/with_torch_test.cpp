// One translation unit with the PyTorch-side files and the ATen-mode registry of
// test_with_torch.py, since torch's headers take most of the time.
#include "Functions.h"
#include "RegisterCPUCustomOps.cpp"
#include "RegisterCodegenUnboxedKernels_0.cpp"
#include "RegisterSchema.cpp"
#include "stubs/RegisterCPUStub.cpp"
#include "stubs/RegisterSchema.cpp"

using executorch::runtime::BoxedEvalueList;
using executorch::runtime::Error;
using executorch::runtime::EValue;
using executorch::runtime::Span;
using executorch::runtime::aten::Kernel;

// ExecuTorch's wheel has no ATen-mode runtime, so these stand in for the parts that wrappers use.
static std::vector<Kernel>& registry() {
  static std::vector<Kernel> kernels;
  kernels.reserve(100);
  return kernels;
}

Span<const Kernel> executorch::runtime::aten::get_registered_kernels() {
  return {registry().data(), registry().size()};
}

Error executorch::runtime::aten::register_kernels(const Span<const Kernel> kernels) {
  registry().insert(registry().end(), kernels.begin(), kernels.end());
  return Error::Ok;
}

template <>
at::ArrayRef<std::optional<at::Tensor>> BoxedEvalueList<std::optional<at::Tensor>>::get() const {
  return {unwrapped_vals_, wrapped_vals_.size()};
}

namespace mine::native {

at::Tensor& scale_float(const at::Tensor& self, const at::Scalar& by, at::Tensor& out) {
  return out.copy_(self * by);
}

at::Tensor& scale_channels_last(const at::Tensor& self, const at::Scalar& by, at::Tensor& out) {
  return out.copy_(-self * by);
}

at::Tensor mix(at::TensorList parts, const c10::List<std::optional<at::Tensor>>& extras,
               const std::optional<at::Tensor>& bias, at::OptionalIntArrayRef dims,
               at::IntArrayRef sizes, std::array<bool, 2> mask, std::optional<at::TensorList>,
               std::string_view text) {
  const size_t counted = extras.size() + sizes.size() + text.size() + mask[1];
  return parts[0] + static_cast<int64_t>(counted) + (bias ? 100 : 0) + (dims ? 1000 : 0);
}

}  // namespace mine::native

// Calls a registered wrapper, with the last argument in the return slot too.
static Error call(std::string_view name, std::vector<EValue> values) {
  std::vector<EValue*> stack;
  for (EValue& value : values) stack.push_back(&value);
  stack.push_back(stack.back());
  torch::executor::KernelRuntimeContext context;
  for (const Kernel& kernel : registry()) {
    if (kernel.name_ == name) kernel.op_(context, {stack.data(), stack.size()});
  }
  return context.failure_state();
}

TORCH_LIBRARY(boxed, m) {
  m.def("add", [](const at::Tensor& x, const at::Tensor& y, at::Tensor out) {
    return int64_t(call("aten::add.out", {x, y, int64_t{2}, out}));
  });
  m.def("sum", [](const at::Tensor& x, int64_t dim, at::Tensor out) {
    EValue item(dim), *items[] = {&item};
    BoxedEvalueList<int64_t> dims(items, &dim, 1);
    return int64_t(call("aten::sum.IntList_out", {x, &dims, false, EValue(), out}));
  });
  m.def("scale", [](const at::Tensor& x, at::Tensor out) {
    return int64_t(call("mine::scale.out", {x, 3.0, out}));
  });
  m.def("typed_copy", [](at::Tensor to, const at::Tensor& from) {
    torch::executor::KernelRuntimeContext context;
    torch::executor::aten::copy_(context, to, from, false);
  });
}
