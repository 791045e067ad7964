// Adds a library to ExecuTorch's global registry, which aborts on a duplicate and so is searched
// first. The library that registers an operator first gets its calls. A later one still gets those
// that match its exact keys, and those that the first has no kernel for.
#pragma once

#include <cstring>

#include "executorch_registry.h"

namespace edgekern::detail::et {

using Kernels = runtime::Span<const runtime::Kernel>;

// Marks the entry of a later library. No call has this key.
inline constexpr char kBehind[] = "behind";

inline const runtime::Kernel* find_entry(Kernels kernels, const char* name,
                                         runtime::KernelKey key) {
  for (const runtime::Kernel& kernel : kernels) {
    if (std::strcmp(kernel.name_, name) == 0 && kernel.kernel_key_ == key) return &kernel;
  }
  return nullptr;
}

// For a call that none of the kernels behind the entry `self` takes.
inline void pass_on(runtime::KernelRuntimeContext& context, const char* name, Stack stack,
                    Choice choice, runtime::OpFunction self) {
  const runtime::Kernel* next = find_entry(runtime::get_registered_kernels(), name, kBehind);
  if (next && next->op_ != self) return next->op_(context, stack);
  refuse(context, name, choice);
}

// `table` has one entry for each operator, in the default slot.
inline runtime::Error register_library(Kernels table, Kernels exact_keys) {
  runtime::pal_init();
  const Kernels earlier = runtime::get_registered_kernels();
  const auto add = [&](const runtime::Kernel& ours) {
    const runtime::Kernel* theirs = find_entry(earlier, ours.name_, ours.kernel_key_);
    return theirs ? theirs->op_ == ours.op_ : runtime::register_kernel(ours) == runtime::Error::Ok;
  };
  runtime::Error result = runtime::Error::Ok;
  for (const runtime::Kernel& ours : table) {
    if (add(ours)) continue;
    bool has_keys = false;
    for (const runtime::Kernel& keyed : exact_keys) {
      if (std::strcmp(keyed.name_, ours.name_) == 0) has_keys |= add(keyed);
    }
    add(runtime::Kernel(ours.name_, kBehind, ours.op_));
    if (has_keys) continue;
    log_error({ours.name_, EDGEKERN_MESSAGE(" is in two libraries; the earlier one has priority")});
    result = runtime::Error::RegistrationAlreadyRegistered;
  }
  return result;
}

}  // namespace edgekern::detail::et
