#include "cpu/movement/random.h"

#include "cpu/dtypes.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

bool resize_random(KernelContext& context, IntArrayRef size, const Tensor& out) {
  EDGEKERN_CHECK(context, cpu::is_floating(cpu::real_dtype(out.dtype())), InvalidType, false,
                 "out must hold floats or complex numbers");
  EDGEKERN_CHECK(context, !cpu::is_complex(out.dtype()) || out.dim() < kMaxDim, InvalidArgument,
                 false, "a complex out must have at most 15 dimensions");
  return cpu::resize_output(context, out, size);
}

}  // namespace

Tensor& rand_out(KernelContext& context, IntArrayRef size, Tensor& out) {
  if (resize_random(context, size, out)) fill_uniform(context, cpu::View(out).as_real());
  return out;
}

Tensor& randn_out(KernelContext& context, IntArrayRef size, Tensor& out) {
  // The two parts of a complex number share a variance of 1.
  const double deviation = cpu::is_complex(out.dtype()) ? 0.70710678118654752 : 1;
  if (resize_random(context, size, out)) fill_normal(context, cpu::View(out).as_real(), deviation);
  return out;
}

std::tuple<Tensor&, Tensor&> native_dropout_out(KernelContext& context, const Tensor& input,
                                                double p, std::optional<bool> train, Tensor& out0,
                                                Tensor& out1) {
  const std::tuple<Tensor&, Tensor&> outs(out0, out1);
  EDGEKERN_CHECK(context,
                 cpu::is_floating(input.dtype()) && out0.dtype() == input.dtype() &&
                     out1.dtype() == ScalarType::Bool,
                 InvalidType, outs, "input and out0 must have one float dtype, and out1 Bool");
  const bool drops = train.value_or(true);
  EDGEKERN_CHECK(context, !drops || (p >= 0 && p <= 1), InvalidArgument, outs,
                 "p must lie between 0 and 1");
  if (!cpu::resize_output(context, out0, input.sizes()) ||
      !cpu::resize_output(context, out1, input.sizes())) {
    return outs;
  }
  if (drops) {
    cpu::drop_out(context, input, 1 - p, out0, out1);
  } else {
    const bool kept = true;
    cpu::copy(context, input, out0);
    cpu::fill(context, out1, &kept);
  }
  return outs;
}

}  // namespace edgekern::native
