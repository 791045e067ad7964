#include "cpu/checks.h"
#include "cpu/engines.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& avg_pool2d_out(KernelContext& context, const Tensor& self, IntArrayRef kernel_size,
                       IntArrayRef stride, IntArrayRef padding, bool ceil_mode,
                       bool count_include_pad, std::optional<int64_t> divisor_override,
                       Tensor& out) {
  EDGEKERN_CHECK_FLOAT(context, out, self, out);
  if (stride.empty()) stride = kernel_size;
  EDGEKERN_CHECK(context,
                 cpu::is_per_axis(kernel_size, 2, 1) && cpu::is_per_axis(stride, 2, 1) &&
                     cpu::is_per_axis(padding, 2, 0),
                 InvalidArgument, out, "kernel_size, stride or padding is out of range");
  EDGEKERN_CHECK(context, divisor_override != 0, InvalidArgument, out, "the divisor is 0");
  const size_t rank = self.sizes().size();
  EDGEKERN_CHECK(context,
                 (rank == 3 || rank == 4) && self.sizes()[rank - 3] && self.sizes()[rank - 2] &&
                     self.sizes()[rank - 1],
                 InvalidArgument, out, "self must be one image or a batch of them, none empty");

  SizesType sizes[4] = {self.sizes()[0], self.sizes()[1]};
  cpu::PoolAxis axes[2];
  for (size_t i = 0; i < 2; ++i) {
    axes[i] = {cpu::on_axis(kernel_size, i), cpu::on_axis(stride, i), cpu::on_axis(padding, i)};
    const int64_t size = cpu::pooled_size(axes[i], self.sizes()[rank - 2 + i], ceil_mode);
    EDGEKERN_CHECK(context, axes[i].padding <= axes[i].kernel / 2, InvalidArgument, out,
                   "padding is more than half of kernel_size");
    EDGEKERN_CHECK(context, size > 0 && size <= INT32_MAX, InvalidArgument, out,
                   "the window does not fit the padded input");
    sizes[rank - 2 + i] = static_cast<SizesType>(size);
  }
  EDGEKERN_CHECK_RESIZE(context, out, out, {sizes, rank});
  cpu::average_pool(context, self,
                    {axes[0], axes[1], count_include_pad, divisor_override.value_or(0)}, out);
  return out;
}

}  // namespace edgekern::native
