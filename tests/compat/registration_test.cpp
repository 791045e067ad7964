// Calls the libraries of test_registration.py through ExecuTorch's registry. `first`, `second` and
// `third` register in that order, and each kernel notes its own name.
#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/runtime/kernel/operator_registry.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "first/Functions.h"
#include "third/RegisterKernels.h"

using namespace executorch::runtime;
using executorch::aten::ScalarType;
using executorch::aten::Tensor;
using executorch::aten::TensorImpl;

static std::string ran;

#define KERNEL(name)                                                \
  Tensor& name(KernelRuntimeContext&, const Tensor&, Tensor& out) { \
    ran = #name;                                                    \
    return out;                                                     \
  }

namespace k::native {

KERNEL(float_1d)
KERNEL(channels_last)
KERNEL(second_pick)
KERNEL(first_general)
KERNEL(third_exact)
KERNEL(first_twin)
KERNEL(third_twin)
KERNEL(third_own)
KERNEL(only_float)
KERNEL(same_types)

Tensor& throws(KernelRuntimeContext&, const Tensor& self, Tensor&) {
  if (self.scalar_type() == ScalarType::Float) throw std::runtime_error("no luck");
  throw 1;
}

}  // namespace k::native

namespace {

struct Operand {
  Operand(ScalarType dtype, std::vector<int32_t> shape, std::vector<uint8_t> dims)
      : sizes(shape), order(dims), impl(dtype, sizes.size(), sizes.data(), nullptr, order.data()) {}

  std::vector<int32_t> sizes;
  std::vector<uint8_t> order;
  TensorImpl impl;
  Tensor tensor{&impl};
};

struct Tracer : executorch::etdump::ETDumpGen {
  EventTracerEntry start_profiling(const char* name, ChainID, DebugHandle) override {
    std::printf("start %s, ", name);
    return {};
  }

  void end_profiling(EventTracerEntry) override { std::printf("end "); }

  Result<bool> log_evalue(const EValue& value, LoggedEValueType) override {
    std::printf("log rank %d, ", static_cast<int>(value.toTensor().dim()));
    return true;
  }
};

void show(const char* label, const char* name, Operand&& operand, Tracer* tracer = nullptr) {
  const TensorMeta meta(operand.tensor.scalar_type(), {operand.order.data(), operand.order.size()});
  const TensorMeta key[] = {meta, meta, meta};
  EValue value(operand.tensor);
  EValue* stack[] = {&value, &value, &value};
  KernelRuntimeContext context(tracer);
  ran = "-";
  get_op_function_from_registry(name, key).get()(context, {stack, 3});
  std::printf("%s: %s 0x%x\n", label, ran.c_str(), static_cast<unsigned>(context.failure_state()));
}

Operand line(ScalarType dtype) { return {dtype, {4}, {0}}; }

}  // namespace

int main() {
  std::printf("before: %d\n", registry_has_op_function("t::own.out"));
  std::printf("manual: 0x%x\n", static_cast<unsigned>(torch::executor::register_all_kernels()));
  const size_t count = get_registered_kernels().size();
  (void)torch::executor::register_all_kernels();
  std::printf("added again: %zu\n", get_registered_kernels().size() - count);

  show("own", "t::own.out", line(ScalarType::Float));
  show("rank 1", "t::pick.out", line(ScalarType::Float));
  show("second dtype", "t::pick.out", line(ScalarType::Half));
  show("tied", "t::pick.out", {ScalarType::Float, {8, 1, 3, 3}, {0, 2, 1, 3}});
  show("left over", "t::pick.out", line(ScalarType::Int));
  show("exact", "t::general.out", line(ScalarType::Int));
  show("not exact", "t::general.out", line(ScalarType::Float));
  show("duplicate", "t::twin.out", line(ScalarType::Float));
  show("no kernel", "t::narrow.out", line(ScalarType::Int));
  show("exception", "t::throws.out", line(ScalarType::Float));
  show("other exception", "t::throws.out", line(ScalarType::Int));

  Tracer tracer;
  tracer.set_event_tracer_debug_level(EventTracerDebugLogLevel::kIntermediateOutputs);
  show("traced", "t::own.out", line(ScalarType::Float), &tracer);

  KernelRuntimeContext context;
  Operand operand = line(ScalarType::Float);
  torch::executor::t::pick_outf(context, operand.tensor, operand.tensor);
  std::printf("typed: %s\n", ran.c_str());
  torch::executor::t::pick_other_outf(context, operand.tensor, operand.tensor);
  std::printf("typed twin: %s\n", ran.c_str());
}
