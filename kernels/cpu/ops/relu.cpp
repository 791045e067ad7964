#include "cpu/checks.h"
#include "cpu/engines.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& relu_out(KernelContext& context, const Tensor& self, Tensor& out) {
  EDGEKERN_CHECK_FLOAT(context, out, self, out);
  EDGEKERN_CHECK_RESIZE(context, out, out, self.sizes());
  cpu::clamp(context, self, 0, cpu::kInfinity, out);
  return out;
}

}  // namespace edgekern::native
