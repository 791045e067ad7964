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

// These borrow their arguments.
QuantParams per_tensor(const double& scale, const int64_t& zero);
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

// Each resizes `out`. Without `params`, the call has failed already.
void quantize(KernelContext& context, const Tensor& input, const std::optional<QuantParams>& params,
              const Codes& codes, const Tensor& out);
void dequantize(KernelContext& context, const Tensor& input, ScalarType dtype,
                const std::optional<QuantParams>& params, std::optional<ScalarType> out_dtype,
                const Tensor& out);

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
