// Operators that make a tensor from numbers alone. The dtype of `out` decides theirs.
#include "cpu/movement/converting_copy.h"
#include "cpu/movement/dims.h"
#include "cpu/movement/generate.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

Tensor& fill_shape(KernelContext& context, const cpu::Shape& shape, const Scalar& value,
                   Tensor& out) {
  // PyTorch lets a lone float overflow to infinity, and models rely on it for their masks.
  if (shape.numel() == 1 && cpu::is_floating(out.dtype())) {
    if (resize_output(context, out, shape)) {
      cpu::write_scalar(out.dtype(), out.mutable_data_ptr(), value);
    }
    return out;
  }
  cpu::Element element;
  if (make_element(context, out.dtype(), value, element) && resize_output(context, out, shape)) {
    cpu::fill(context, out, &element);
  }
  return out;
}

// The steps from start to end, or -1 if they lead the other way or are too many.
int64_t count_steps(double start, double end, double step) {
  const double steps = (end - start) / step;
  if (!(steps >= 0 && steps <= INT32_MAX) || (step > 0 ? end < start : end > start)) return -1;
  const auto whole = static_cast<int64_t>(steps);
  return whole + (static_cast<double>(whole) < steps);
}

int64_t count_steps(int64_t start, int64_t end, int64_t step) {
  if (step == 0 || (step > 0 ? end < start : end > start)) return -1;
  const auto ahead = [step](uint64_t value) { return step > 0 ? value : 0 - value; };
  const uint64_t span = ahead(static_cast<uint64_t>(end) - static_cast<uint64_t>(start));
  const uint64_t steps = span == 0 ? 0 : (span - 1) / ahead(static_cast<uint64_t>(step)) + 1;
  return steps <= INT32_MAX ? static_cast<int64_t>(steps) : -1;
}

bool resize_to_steps(KernelContext& context, int64_t count, const Tensor& out) {
  EDGEKERN_CHECK(context, count >= 0, InvalidArgument, false,
                 "step must lead from start to end, in fewer than 2^31 steps");
  return cpu::resize_output(context, out, {count});
}

}  // namespace

Tensor& empty_out(KernelContext& context, IntArrayRef size, std::optional<MemoryFormat>,
                  Tensor& out) {
  static_cast<void>(cpu::resize_output(context, out, size));
  return out;
}

Tensor& empty_dim_order_out(KernelContext& context, IntArrayRef size,
                            std::optional<IntArrayRef> dim_order, Tensor& out) {
  if (!cpu::check_dim_order(context, dim_order, size.size())) return out;
  return empty_out(context, size, std::nullopt, out);
}

Tensor& zeros_out(KernelContext& context, IntArrayRef size, Tensor& out) {
  if (cpu::resize_output(context, out, size)) cpu::fill_zeros(context, out);
  return out;
}

Tensor& ones_out(KernelContext& context, IntArrayRef size, Tensor& out) {
  return fill_shape(context, size, 1, out);
}

Tensor& full_out(KernelContext& context, IntArrayRef size, const Scalar& fill_value, Tensor& out) {
  return fill_shape(context, size, fill_value, out);
}

Tensor& full_like_out(KernelContext& context, const Tensor& self, const Scalar& fill_value,
                      std::optional<MemoryFormat>, Tensor& out) {
  return fill_shape(context, self.sizes(), fill_value, out);
}

Tensor& scalar_tensor_out(KernelContext& context, const Scalar& s, Tensor& out) {
  return fill_shape(context, {}, s, out);
}

Tensor& fill_scalar_out(KernelContext& context, const Tensor& self, const Scalar& value,
                        Tensor& out) {
  return fill_shape(context, self.sizes(), value, out);
}

Tensor& fill_tensor_out(KernelContext& context, const Tensor& self, const Tensor& value,
                        Tensor& out) {
  EDGEKERN_CHECK(context, value.dim() == 0, InvalidArgument, out, "value must have rank 0");
  cpu::Element element;
  if (cpu::convert(context, value, {out.dtype(), &element, {}}) &&
      cpu::resize_output(context, out, self.sizes())) {
    cpu::fill(context, out, &element);
  }
  return out;
}

// As in PyTorch, integers step by the truncated arguments, but only Long counts by them.
Tensor& arange_start_out(KernelContext& context, const Scalar& start, const Scalar& end,
                         const Scalar& step, Tensor& out) {
  const bool is_integer = cpu::is_integer(out.dtype());
  EDGEKERN_CHECK(context, is_integer || cpu::is_floating(out.dtype()), InvalidType, out,
                 "out must hold integers or floats");
  for (const Scalar& value : {start, end, step}) {
    const double most = is_integer && value.isFloatingPoint() ? 0x1p63 : __builtin_inf();
    EDGEKERN_CHECK(context, __builtin_fabs(value.to<double>()) < most, InvalidArgument, out,
                   "start, end and step must be finite, and in range");
  }
  const int64_t count =
      out.dtype() == ScalarType::Long
          ? count_steps(start.to<int64_t>(), end.to<int64_t>(), step.to<int64_t>())
          : count_steps(start.to<double>(), end.to<double>(), step.to<double>());
  if (!resize_to_steps(context, count, out)) return out;
  if (is_integer) {
    cpu::fill_steps(context, out, start.to<int64_t>(), step.to<int64_t>());
  } else {
    cpu::fill_steps(context, out, start.to<double>(), step.to<double>());
  }
  return out;
}

Tensor& arange_out(KernelContext& context, const Scalar& end, Tensor& out) {
  return arange_start_out(context, 0, end, 1, out);
}

}  // namespace edgekern::native
