// Stands in for the runtime's header of this name in ATen mode, where tensors are PyTorch's.
#pragma once

#include <executorch/runtime/core/event_tracer_hooks.h>
#include <executorch/runtime/kernel/kernel_runtime_context.h>
#include <executorch/runtime/kernel/operator_registry.h>

#include <string>

#include "torch_view.h"

namespace edgekern::detail::et {

namespace aten = ::executorch::aten;

// ATen mode moves the registry and the context into a namespace of their own.
namespace runtime {
using namespace ::executorch::runtime;
using namespace ::executorch::ET_RUNTIME_NAMESPACE;
namespace internal = ::executorch::ET_RUNTIME_NAMESPACE::internal;
}  // namespace runtime

using Stack = runtime::Span<runtime::EValue*>;

inline void log_error(std::initializer_list<const char*> parts) {
  std::string text;
  for (const char* part : parts) text += part;
  ET_LOG(Error, "%s", text.c_str());
}

inline void refuse(runtime::KernelRuntimeContext& context, const char* name, Choice choice) {
  log_error({name, ": ", choice.message()});
  context.fail(runtime::Error::OperatorMissing);
}

// BoxedCall names it, but these registries use pass_on().
void forward(runtime::KernelRuntimeContext&, const char*, Stack, Choice, runtime::OpFunction);

}  // namespace edgekern::detail::et
