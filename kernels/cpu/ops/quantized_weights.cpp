// Operators whose weight is quantized, and whose result is not.
#include "cpu/quantized_matrix.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using Zeros = const std::optional<Tensor>&;
using Dtype = std::optional<ScalarType>;

bool has_dtype(KernelContext& context, const Tensor& out, Dtype dtype) {
  EDGEKERN_CHECK(context, dtype.value_or(out.dtype()) == out.dtype(), InvalidType, false,
                 "out must have the dtype that the call names");
  return true;
}

Tensor& embed(KernelContext& context, int bits, const Tensor& weight, const Tensor& scales,
              Zeros zeros, int64_t quant_min, int64_t quant_max, const Tensor& indices, Dtype dtype,
              Tensor& out) {
  const int64_t half = int64_t{1} << (bits - 1);
  EDGEKERN_CHECK(context, bits == 8 || (quant_min == -half && quant_max == half - 1),
                 InvalidArgument, out, "packed codes must use their whole signed range");
  const auto matrix = cpu::QuantizedMatrix::of(context, bits, weight, scales, zeros);
  if (matrix && has_dtype(context, out, dtype)) {
    cpu::quantized_embedding(context, *matrix, indices, out);
  }
  return out;
}

}  // namespace

#define EDGEKERN_DEFINE(name, bits)                                                             \
  Tensor& name##_dtype_out(KernelContext& context, const Tensor& weight, const Tensor& scales,  \
                           Zeros zeros, int64_t least, int64_t greatest, const Tensor& indices, \
                           Dtype dtype, Tensor& out) {                                          \
    return embed(context, bits, weight, scales, zeros, least, greatest, indices, dtype, out);   \
  }                                                                                             \
  Tensor& name##_out(KernelContext& context, const Tensor& weight, const Tensor& scales,        \
                     Zeros zeros, int64_t least, int64_t greatest, const Tensor& indices,       \
                     Tensor& out) {                                                             \
    return embed(context, bits, weight, scales, zeros, least, greatest, indices, {}, out);      \
  }
EDGEKERN_DEFINE(embedding_byte, 8)
EDGEKERN_DEFINE(embedding_4bit, 4)
EDGEKERN_DEFINE(embedding_2bit, 2)
#undef EDGEKERN_DEFINE

Tensor& mixed_mm_out(KernelContext& context, const Tensor& input, const Tensor& weight,
                     const Tensor& scales, Zeros zeros, Tensor& out) {
  const auto matrix = cpu::QuantizedMatrix::of(context, 8, weight, scales, zeros);
  if (matrix) cpu::mixed_product(context, input, *matrix, /*is_transposed=*/false, out);
  return out;
}

Tensor& mixed_linear_out(KernelContext& context, const Tensor& input, const Tensor& weight,
                         const Tensor& scales, Zeros zeros, Dtype dtype, Tensor& out) {
  const auto matrix = cpu::QuantizedMatrix::of(context, 8, weight, scales, zeros);
  if (matrix && has_dtype(context, out, dtype)) {
    cpu::mixed_product(context, input, *matrix, /*is_transposed=*/true, out);
  }
  return out;
}

}  // namespace edgekern::native
