// As in PyTorch, dequantizing pays no heed to quant_min and quant_max.
#include "cpu/quantization.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& quantize_per_tensor_out(KernelContext& context, const Tensor& input, double scale,
                                int64_t zero_point, int64_t quant_min, int64_t quant_max,
                                ScalarType dtype, Tensor& out) {
  cpu::quantize(context, input, cpu::Uniform{scale, zero_point}, {quant_min, quant_max, dtype},
                out);
  return out;
}

Tensor& quantize_per_tensor_tensor_out(KernelContext& context, const Tensor& input,
                                       const Tensor& scale, const Tensor& zero_point,
                                       int64_t quant_min, int64_t quant_max, ScalarType dtype,
                                       Tensor& out) {
  cpu::quantize(context, input, cpu::per_tensor(context, scale, zero_point),
                {quant_min, quant_max, dtype}, out);
  return out;
}

Tensor& quantize_per_channel_out(KernelContext& context, const Tensor& input, const Tensor& scales,
                                 const Tensor& zero_points, int64_t axis, int64_t quant_min,
                                 int64_t quant_max, ScalarType dtype, Tensor& out) {
  cpu::quantize(context, input, cpu::per_channel(context, input, scales, zero_points, axis),
                {quant_min, quant_max, dtype}, out);
  return out;
}

Tensor& quantize_per_token_out(KernelContext& context, const Tensor& input, const Tensor& scales,
                               const Tensor& zero_points, int64_t quant_min, int64_t quant_max,
                               ScalarType dtype, Tensor& out) {
  cpu::quantize(context, input, cpu::per_token(context, input, scales, zero_points),
                {quant_min, quant_max, dtype, /*rounds_last=*/true}, out);
  return out;
}

Tensor& dequantize_per_tensor_out(KernelContext& context, const Tensor& input, double scale,
                                  int64_t zero_point, int64_t, int64_t, ScalarType dtype,
                                  std::optional<ScalarType> out_dtype, Tensor& out) {
  cpu::dequantize(context, input, dtype, cpu::Uniform{scale, zero_point}, out_dtype, out);
  return out;
}

Tensor& dequantize_per_tensor_tensor_out(KernelContext& context, const Tensor& input,
                                         const Tensor& scale, const Tensor& zero_point, int64_t,
                                         int64_t, ScalarType dtype,
                                         std::optional<ScalarType> out_dtype, Tensor& out) {
  cpu::dequantize(context, input, dtype, cpu::per_tensor(context, scale, zero_point), out_dtype,
                  out);
  return out;
}

Tensor& dequantize_per_channel_out(KernelContext& context, const Tensor& input,
                                   const Tensor& scales, const std::optional<Tensor>& zero_points,
                                   int64_t axis, int64_t, int64_t, ScalarType dtype,
                                   std::optional<ScalarType> out_dtype, Tensor& out) {
  cpu::dequantize(context, input, dtype,
                  cpu::per_channel(context, input, scales, zero_points, axis), out_dtype, out);
  return out;
}

// PyTorch does not compare `dtype` with the input's here.
Tensor& dequantize_per_token_out(KernelContext& context, const Tensor& input, const Tensor& scales,
                                 const Tensor& zero_points, int64_t, int64_t, ScalarType,
                                 ScalarType output_dtype, Tensor& out) {
  cpu::dequantize(context, input, input.dtype(),
                  cpu::per_token(context, input, scales, zero_points), output_dtype, out);
  return out;
}

Tensor& quantized_add_out(KernelContext& context, const Tensor& a, double a_scale,
                          int64_t a_zero_point, int64_t, int64_t, const Tensor& b, double b_scale,
                          int64_t b_zero_point, int64_t, int64_t, double out_scale,
                          int64_t out_zero_point, int64_t out_quant_min, int64_t out_quant_max,
                          Tensor& out) {
  cpu::add_quantized(context, {a, a_scale, a_zero_point}, {b, b_scale, b_zero_point},
                     {out_quant_min, out_quant_max, a.dtype()}, {out, out_scale, out_zero_point});
  return out;
}

}  // namespace edgekern::native
