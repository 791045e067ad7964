#include "cpu/checks.h"
#include "cpu/engines.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& softmax_out(KernelContext& context, const Tensor& self, int64_t dim, bool half_to_float,
                    Tensor& out) {
  EDGEKERN_CHECK_FLOAT(context, out, self, out);
  EDGEKERN_CHECK(context, !half_to_float, InvalidArgument, out, "half_to_float needs a Half input");
  const ptrdiff_t wrapped = cpu::wrap_dim(dim, self.dim());
  EDGEKERN_CHECK(context, wrapped >= 0, InvalidArgument, out, "dim is out of range");
  EDGEKERN_CHECK_RESIZE(context, out, out, self.sizes());
  cpu::softmax(context, self, wrapped, out);
  return out;
}

}  // namespace edgekern::native
