// For generated code: what becomes of a call without a kernel, and ExecuTorch's global registry.
#pragma once

#include <cstring>

#include <executorch/runtime/kernel/operator_registry.h>

#include "choice.h"
#include "executorch_view.h"

namespace edgekern::detail::et {

using Stack = runtime::Span<runtime::EValue*>;

inline void refuse(runtime::KernelRuntimeContext& context, const char* name, Choice choice) {
  log_error({name, ": ", choice.message()});
  context.fail(runtime::Error::OperatorMissing);
}

// The global registry's kernel for this call, under the key that ExecuTorch itself would build.
[[gnu::flatten]] inline runtime::OpFunction find_global(const char* name, Stack stack) {
  constexpr size_t kMostTensors = 32;  // With more, only a default kernel is found.
  runtime::TensorMeta key[kMostTensors];
  size_t count = 0;
  for (runtime::EValue* value : stack) {
    if (!value->isTensor()) continue;
    if (count == kMostTensors) {
      count = 0;
      break;
    }
    const aten::Tensor& tensor = value->toTensor();
    const ArrayRef<DimOrderType> order = view(tensor).dim_order();
    key[count++] = {tensor.scalar_type(), {const_cast<DimOrderType*>(order.data()), order.size()}};
  }
  const auto found = runtime::get_op_function_from_registry(name, {key, count});
  return found.ok() ? found.get() : nullptr;
}

// Passes a call that none of our kernels takes on to the global registry. `self` is the entry
// that got the call, which may be the global one.
inline void forward(runtime::KernelRuntimeContext& context, const char* name, Stack stack,
                    Choice choice, runtime::OpFunction self) {
  const runtime::OpFunction next = find_global(name, stack);
  if (next && next != self) return next(context, stack);
  refuse(context, name, choice);
}

// Registers all of the table or none of it. ExecuTorch aborts on a duplicate, so this looks first.
inline runtime::Error register_globally(runtime::Span<const runtime::Kernel> table,
                                        const char* registry, const char** first_clash) {
  runtime::pal_init();
  const char* clash = nullptr;
  for (const runtime::Kernel& ours : table) {
    for (const runtime::Kernel& theirs : runtime::get_registered_kernels()) {
      if (!theirs.kernel_key_.is_fallback() || std::strcmp(ours.name_, theirs.name_) != 0) continue;
      log_error({ours.name_, " is both in ", registry,
                 EDGEKERN_MESSAGE(" and in a library registered earlier, so nothing was "
                                  "registered. To override it, load the method with kernels()")});
      if (!clash) clash = ours.name_;
    }
  }
  if (first_clash) *first_clash = clash;
  return clash ? runtime::Error::RegistrationAlreadyRegistered : runtime::register_kernels(table);
}

}  // namespace edgekern::detail::et
