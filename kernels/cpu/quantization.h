// Affine quantization of whole tensors. Per tensor, per channel and per token differ only in how
// their scales and zero points broadcast.
//
// A function that returns false, or nothing in an optional, has failed the call.
#pragma once

#include <optional>

#include "cpu/quantized_runs.h"
#include "cpu/view.h"

namespace edgekern::cpu {

// Views that broadcast to the quantized tensor.
struct QuantParams {
  View scales, zeros;
};

// One scale and zero point for a whole tensor, which need no views.
struct Uniform {
  double scale;
  int64_t zero;
};

// These borrow their arguments.
std::optional<QuantParams> per_tensor(KernelContext& context, const Tensor& scale,
                                      const Tensor& zero);
std::optional<QuantParams> per_channel(KernelContext& context, const Tensor& input,
                                       const Tensor& scales, const std::optional<Tensor>& zeros,
                                       int64_t axis);
// A token is a line along the last dimension.
std::optional<QuantParams> per_token(KernelContext& context, const Tensor& input,
                                     const Tensor& scales, const Tensor& zeros);

// The sizes of `input`, with 1 for the last.
Shape token_shape(const Tensor& input);

// The codes that a call allows, and their dtype.
struct Codes {
  int64_t least, greatest;
  ScalarType dtype;
  bool rounds_last = false;
};

// Each resizes `out`. Params is Uniform, or else std::optional<QuantParams>, which is empty if the
// call has failed already.
template <typename Params>
void quantize(KernelContext& context, const Tensor& input, const Params& params, const Codes& codes,
              const Tensor& out);
template <typename Params>
void dequantize(KernelContext& context, const Tensor& input, ScalarType dtype, const Params& params,
                std::optional<ScalarType> out_dtype, const Tensor& out);

struct QuantizedTensor {
  const Tensor& codes;
  double scale;
  int64_t zero;
};

// Dequantizes, adds with broadcasting, and quantizes.
void add_quantized(KernelContext& context, const QuantizedTensor& a, const QuantizedTensor& b,
                   const Codes& codes, const QuantizedTensor& out);

// The offset of the index-th element, in logical order, of a view's first `rank` dimensions.
ptrdiff_t leading_offset(const View& view, ptrdiff_t rank, ptrdiff_t index);

// The line along the last dimension that starts at the index-th place of the others.
Run token_at(const View& view, ptrdiff_t index);

}  // namespace edgekern::cpu
