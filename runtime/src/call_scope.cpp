// Out of line, since every wrapper would otherwise hold a copy.
#include "edgekern/detail/call_scope.h"

#include "edgekern/platform.h"

namespace edgekern::detail {

CallScope::CallScope(KernelContext& context, const char* name)
    : context_(context), scratch_(context), name_(context.ok() ? name : nullptr) {}

CallScope::~CallScope() {
  if (name_ && !context_.ok()) edgekern_platform_log(name_, &context_.status());
}

void CallScope::refuse(Choice choice) const { context_.fail(choice.error(), choice.message()); }

}  // namespace edgekern::detail
