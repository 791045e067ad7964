#include "cpu/checks.h"
#include "cpu/norm/norms.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

Tensor& run_softmax(KernelContext& context, decltype(cpu::float_softmax)& engine,
                    const Tensor& self, int64_t dim, bool half_to_float, bool logarithm,
                    Tensor& out) {
  EDGEKERN_CHECK(context, !half_to_float, InvalidArgument, out, "half_to_float must be false");
  const ptrdiff_t wrapped = cpu::wrap_dim(dim, self.dim());
  EDGEKERN_CHECK(context, wrapped >= 0, InvalidArgument, out, "dim is out of range");
  EDGEKERN_CHECK_RESIZE(context, out, out, self.sizes());
  engine(context, self, wrapped, logarithm, out);
  return out;
}

}  // namespace

Tensor& softmax_out(KernelContext& context, const Tensor& self, int64_t dim, bool half_to_float,
                    Tensor& out) {
  EDGEKERN_CHECK_FLOAT(context, out, self, out);
  return run_softmax(context, cpu::float_softmax, self, dim, half_to_float, false, out);
}

Tensor& log_softmax_out(KernelContext& context, const Tensor& self, int64_t dim, bool half_to_float,
                        Tensor& out) {
  EDGEKERN_CHECK_FLOAT(context, out, self, out);
  return run_softmax(context, cpu::float_softmax, self, dim, half_to_float, true, out);
}

Tensor& converting_softmax_out(KernelContext& context, const Tensor& self, int64_t dim,
                               bool half_to_float, Tensor& out) {
  EDGEKERN_CHECK_SAME_FLOATING(context, out, self, out);
  return run_softmax(context, cpu::converting_softmax, self, dim, half_to_float, false, out);
}

Tensor& converting_log_softmax_out(KernelContext& context, const Tensor& self, int64_t dim,
                                   bool half_to_float, Tensor& out) {
  EDGEKERN_CHECK_SAME_FLOATING(context, out, self, out);
  return run_softmax(context, cpu::converting_softmax, self, dim, half_to_float, true, out);
}

}  // namespace edgekern::native
