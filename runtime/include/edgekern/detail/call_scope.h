// For generated code: what surrounds each kernel call in our own runtime.
#pragma once

#include "../context.h"
#include "choice.h"

namespace edgekern::detail {

// On leaving, frees the call's scratch memory, and logs the call if it failed.
class CallScope {
 public:
  CallScope(KernelContext& context, const char* name);
  ~CallScope();

  void refuse(Choice choice) const;

  template <typename DeviceChoice>
  void refuse(DeviceChoice choice) const {
    context_.fail(choice.error(), choice.message());
  }

 private:
  KernelContext& context_;
  KernelContext::ScratchScope scratch_;
  const char* name_;
};

}  // namespace edgekern::detail
