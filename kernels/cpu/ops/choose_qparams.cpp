#include <cfloat>
#include <tuple>

#include "cpu/quantization.h"
#include "cpu/resources.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

float scale_for(cpu::Extremes extremes, float steps, float least) {
  const float scale = (extremes.greatest - extremes.least) / steps;
  return scale > least ? scale : least;
}

// The nearest integer in [least, greatest], ties to even. An infinite input makes `x` NaN.
int64_t nearest_within(float x, int64_t least, int64_t greatest) {
  if (!(x > static_cast<float>(least))) return least;
  if (x >= static_cast<float>(greatest)) return greatest;
  return static_cast<int64_t>(__builtin_rintf(x));
}

}  // namespace

std::tuple<Tensor&, Tensor&> choose_qparams_out(KernelContext& context, const Tensor& input,
                                                int64_t quant_min, int64_t quant_max, double eps,
                                                ScalarType, Tensor& scale_out,
                                                Tensor& zero_point_out) {
  const auto outs = std::tie(scale_out, zero_point_out);
  EDGEKERN_CHECK(context, input.numel() > 0, InvalidArgument, outs, "input is empty");
  EDGEKERN_CHECK(context,
                 INT32_MIN <= quant_min && quant_min <= 0 && 0 <= quant_max &&
                     quant_max <= INT32_MAX && quant_min < quant_max,
                 InvalidArgument, outs, "the range from quant_min to quant_max must hold 0");
  for (const Tensor* out : {&scale_out, &zero_point_out}) {
    if (!cpu::resize_output(context, *out, out->dim() ? cpu::Shape{1} : cpu::Shape())) return outs;
  }
  const cpu::Extremes extremes =
      cpu::extremes_of({input.dtype(), input.mutable_data_ptr<char>(), 1}, input.numel());
  const float scale =
      scale_for(extremes, static_cast<float>(quant_max - quant_min), static_cast<float>(eps));
  *scale_out.mutable_data_ptr<double>() = scale;
  *zero_point_out.mutable_data_ptr<int64_t>() =
      quant_min - nearest_within(extremes.least / scale, quant_min - quant_max, 0);
  return outs;
}

// As in PyTorch, the range is Char's whatever `dtype` says.
std::tuple<Tensor&, Tensor&> choose_qparams_per_token_out(KernelContext& context,
                                                          const Tensor& input, ScalarType,
                                                          Tensor& scale_out,
                                                          Tensor& zero_point_out) {
  const auto outs = std::tie(scale_out, zero_point_out);
  const ptrdiff_t length = input.dim() > 0 ? input.size(input.dim() - 1) : 1;
  EDGEKERN_CHECK(context, length > 0, InvalidArgument, outs, "the tokens are empty");
  for (const Tensor* out : {&scale_out, &zero_point_out}) {
    if (!cpu::resize_output(context, *out, cpu::token_shape(input))) return outs;
  }
  const cpu::View values(input), scales(scale_out), zeros(zero_point_out);
  cpu::share_work(context, scale_out.numel(), length, [&](cpu::Range tokens) {
    for (ptrdiff_t token = tokens.first; token < tokens.last; ++token) {
      const cpu::Extremes extremes = cpu::extremes_of(cpu::token_at(values, token), length);
      const float scale = scale_for(extremes, INT8_MAX - INT8_MIN, FLT_EPSILON);
      const float low = extremes.least / scale, high = extremes.greatest / scale;
      const float zero =
          (INT8_MIN + low) + (INT8_MAX + high) > 0 ? INT8_MIN - low : INT8_MAX - high;
      *static_cast<double*>(cpu::token_at(scales, token).data) = scale;
      *static_cast<int64_t*>(cpu::token_at(zeros, token).data) =
          nearest_within(zero, INT8_MIN, INT8_MAX);
    }
  });
  return outs;
}

}  // namespace edgekern::native
