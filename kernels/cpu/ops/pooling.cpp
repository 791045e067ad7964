#include "cpu/window/pooling.h"

#include "cpu/checks.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

struct WindowArguments {
  IntArrayRef kernel_size, stride, padding, dilation;
  bool ceil_mode;
};

// How many windows an axis has; 0 if none fits. Rounding up adds a last, partial window, unless
// that would start in the padding.
int64_t count_windows(const cpu::PoolAxis& axis, bool round_up) {
  const int64_t reach = (axis.kernel - 1) * axis.dilation + 1;
  const int64_t room = axis.input + 2 * axis.padding - reach + (round_up ? axis.stride - 1 : 0);
  if (room < 0) return 0;
  const int64_t last = room / axis.stride;
  return round_up && last * axis.stride >= axis.input + axis.padding ? last : last + 1;
}

// The windows of a call, and the sizes of its result.
class Pooling {
 public:
  explicit Pooling(const Tensor& self) : self_(self), rank_(self.sizes().size()) {}

  bool check_images(KernelContext& context) const {
    EDGEKERN_CHECK(context, (rank_ == 3 || rank_ == 4) && input(0) > 0 && input(1) > 0,
                   InvalidArgument, false, "self must be one image or a batch of them, none empty");
    return true;
  }

  bool slide(KernelContext& context, const WindowArguments& given) {
    const IntArrayRef stride = given.stride.empty() ? given.kernel_size : given.stride;
    EDGEKERN_CHECK(
        context,
        cpu::is_per_axis(given.kernel_size, 2, 1) && cpu::is_per_axis(stride, 2, 1) &&
            cpu::is_per_axis(given.padding, 2, 0) && cpu::is_per_axis(given.dilation, 2, 1),
        InvalidArgument, false, "kernel_size, stride, padding or dilation is out of range");
    if (!check_images(context)) return false;
    EDGEKERN_CHECK(context, self_.sizes()[rank_ - 3] > 0, InvalidArgument, false,
                   "self has no channel");
    for (size_t i = 0; i < 2; ++i) {
      const cpu::PoolAxis axis{cpu::on_axis(given.kernel_size, i),
                               cpu::on_axis(stride, i),
                               cpu::on_axis(given.padding, i),
                               cpu::on_axis(given.dilation, i),
                               input(i),
                               0};
      const int64_t count = count_windows(axis, given.ceil_mode);
      EDGEKERN_CHECK(context, axis.padding <= axis.kernel / 2, InvalidArgument, false,
                     "padding is more than half of kernel_size");
      EDGEKERN_CHECK(context, count > 0 && count <= INT32_MAX, InvalidArgument, false,
                     "the window does not fit the padded input");
      set(i, axis, count);
    }
    return true;
  }

  bool adapt(KernelContext& context, IntArrayRef output_size) {
    EDGEKERN_CHECK(context, output_size.size() == 2 && cpu::is_per_axis(output_size, 2, 0),
                   InvalidArgument, false, "output_size must be two sizes");
    if (!check_images(context)) return false;
    for (size_t i = 0; i < 2; ++i) set(i, {0, 0, 0, 1, input(i), 0}, output_size[i]);
    return true;
  }

  const cpu::Pool& pool() const { return pool_; }
  ArrayRef<SizesType> sizes() const { return {sizes_, rank_}; }

 private:
  SizesType input(size_t axis) const { return self_.sizes()[rank_ - 2 + axis]; }

  void set(size_t i, cpu::PoolAxis axis, int64_t count) {
    if (i == 0) __builtin_memcpy(sizes_, self_.sizes().data(), 2 * sizeof *sizes_);
    axis.output = sizes_[rank_ - 2 + i] = static_cast<SizesType>(count);
    (i == 0 ? pool_.height : pool_.width) = axis;
  }

  const Tensor& self_;
  size_t rank_;
  cpu::Pool pool_;
  SizesType sizes_[4];
};

using AverageEngine = decltype(cpu::float_average_pool);
constexpr int64_t kNoDilation[] = {1};

Tensor& average(KernelContext& context, AverageEngine& engine, const Tensor& self,
                const WindowArguments& windows, bool count_padding, std::optional<int64_t> divisor,
                Tensor& out) {
  EDGEKERN_CHECK(context, divisor != 0, InvalidArgument, out, "the divisor is 0");
  Pooling pooling(self);
  if (!pooling.slide(context, windows)) return out;
  EDGEKERN_CHECK_RESIZE(context, out, out, pooling.sizes());
  engine(context, self, {pooling.pool(), false, count_padding, divisor.value_or(0)}, out);
  return out;
}

Tensor& average_adaptively(KernelContext& context, AverageEngine& engine, const Tensor& self,
                           IntArrayRef output_size, Tensor& out) {
  Pooling pooling(self);
  if (!pooling.adapt(context, output_size)) return out;
  EDGEKERN_CHECK_RESIZE(context, out, out, pooling.sizes());
  engine(context, self, {pooling.pool(), true, false, 0}, out);
  return out;
}

}  // namespace

Tensor& avg_pool2d_out(KernelContext& context, const Tensor& self, IntArrayRef kernel_size,
                       IntArrayRef stride, IntArrayRef padding, bool ceil_mode,
                       bool count_include_pad, std::optional<int64_t> divisor_override,
                       Tensor& out) {
  EDGEKERN_CHECK_FLOAT(context, out, self, out);
  return average(context, cpu::float_average_pool, self,
                 {kernel_size, stride, padding, kNoDilation, ceil_mode}, count_include_pad,
                 divisor_override, out);
}

Tensor& converting_avg_pool2d_out(KernelContext& context, const Tensor& self,
                                  IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                                  bool ceil_mode, bool count_include_pad,
                                  std::optional<int64_t> divisor_override, Tensor& out) {
  EDGEKERN_CHECK(context,
                 (cpu::is_floating(self.dtype()) || self.dtype() == ScalarType::Long) &&
                     out.dtype() == self.dtype(),
                 InvalidType, out, "self and out must have one dtype, floating or Long");
  return average(context, cpu::converting_average_pool, self,
                 {kernel_size, stride, padding, kNoDilation, ceil_mode}, count_include_pad,
                 divisor_override, out);
}

Tensor& adaptive_avg_pool2d_out(KernelContext& context, const Tensor& self, IntArrayRef output_size,
                                Tensor& out) {
  EDGEKERN_CHECK_FLOAT(context, out, self, out);
  return average_adaptively(context, cpu::float_average_pool, self, output_size, out);
}

Tensor& converting_adaptive_avg_pool2d_out(KernelContext& context, const Tensor& self,
                                           IntArrayRef output_size, Tensor& out) {
  EDGEKERN_CHECK_SAME_FLOATING(context, out, self, out);
  return average_adaptively(context, cpu::converting_average_pool, self, output_size, out);
}

std::tuple<Tensor&, Tensor&> max_pool2d_out(KernelContext& context, const Tensor& self,
                                            IntArrayRef kernel_size, IntArrayRef stride,
                                            IntArrayRef padding, IntArrayRef dilation,
                                            bool ceil_mode, Tensor& out, Tensor& indices) {
  const std::tuple<Tensor&, Tensor&> outs(out, indices);
  EDGEKERN_CHECK(context,
                 (cpu::is_floating(self.dtype()) || self.dtype() <= ScalarType::Long) &&
                     out.dtype() == self.dtype() && indices.dtype() == ScalarType::Long,
                 InvalidType, outs, "self and out must have one real dtype, and indices be Long");
  Pooling pooling(self);
  if (!pooling.slide(context, {kernel_size, stride, padding, dilation, ceil_mode})) return outs;
  EDGEKERN_CHECK_RESIZE(context, outs, out, pooling.sizes());
  EDGEKERN_CHECK_RESIZE(context, outs, indices, pooling.sizes());
  cpu::max_pool(context, self, pooling.pool(), out, indices);
  return outs;
}

Tensor& max_pool2d_backward_out(KernelContext& context, const Tensor& grad_output,
                                const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                                IntArrayRef padding, IntArrayRef dilation, bool ceil_mode,
                                const Tensor& indices, Tensor& grad_input) {
  EDGEKERN_CHECK_SAME_FLOATING(context, grad_input, grad_output, self, grad_input);
  EDGEKERN_CHECK(context, indices.dtype() == ScalarType::Long, InvalidType, grad_input,
                 "indices must be Long");
  Pooling pooling(self);
  if (!pooling.slide(context, {kernel_size, stride, padding, dilation, ceil_mode}))
    return grad_input;
  EDGEKERN_CHECK(context,
                 grad_output.sizes() == pooling.sizes() && indices.sizes() == pooling.sizes(),
                 InvalidArgument, grad_input, "grad_output and indices must have the pooled shape");
  EDGEKERN_CHECK_RESIZE(context, grad_input, grad_input, self.sizes());
  cpu::scatter_to_maxima(context, grad_output, indices, grad_input);
  return grad_input;
}

}  // namespace edgekern::native
