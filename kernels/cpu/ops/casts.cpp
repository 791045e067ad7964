// Copies that may change the dtype. Calls that keep it have kernels that link no converter.
#include "cpu/movement/converting_copy.h"
#include "cpu/movement/dims.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

Tensor& copy_in_shape_of(KernelContext& context, const Tensor& like, const Tensor& source,
                         cpu::Copier* copier, Tensor& out) {
  if (cpu::resize_output(context, out, like.sizes())) copier(context, source, out);
  return out;
}

}  // namespace

Tensor& to_copy_out(KernelContext& context, const Tensor& self, bool /*non_blocking*/,
                    std::optional<MemoryFormat>, Tensor& out) {
  return copy_in_shape_of(context, self, self, cpu::convert, out);
}

Tensor& to_dim_order_copy_converting_out(KernelContext& context, const Tensor& self,
                                         bool /*non_blocking*/,
                                         std::optional<IntArrayRef> dim_order, Tensor& out) {
  if (!cpu::check_dim_order(context, dim_order, self.sizes().size())) return out;
  return copy_in_shape_of(context, self, self, cpu::convert, out);
}

Tensor& copy_out(KernelContext& context, const Tensor& self, const Tensor& src,
                 bool /*non_blocking*/, Tensor& out) {
  return copy_in_shape_of(context, self, src, cpu::copy, out);
}

Tensor& copy_converting_out(KernelContext& context, const Tensor& self, const Tensor& src,
                            bool /*non_blocking*/, Tensor& out) {
  return copy_in_shape_of(context, self, src, cpu::convert, out);
}

Tensor& copy_(KernelContext& context, Tensor& self, const Tensor& src, bool /*non_blocking*/) {
  cpu::copy(context, src, self);
  return self;
}

Tensor& copy_converting_(KernelContext& context, Tensor& self, const Tensor& src,
                         bool /*non_blocking*/) {
  cpu::convert(context, src, self);
  return self;
}

}  // namespace edgekern::native
