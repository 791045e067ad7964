// Quantizes and dequantizes strided runs of any dtype. All arithmetic is in Float.
#pragma once

#include "cpu/dtypes.h"
#include "cpu/tuned/quantization.h"

namespace edgekern::cpu {

// Elements a stride apart. With a stride of 0, one value serves for all.
struct Run {
  ScalarType dtype;
  void* data;
  ptrdiff_t stride;

  Run from(ptrdiff_t index) const {
    const ptrdiff_t bytes = index * stride * static_cast<ptrdiff_t>(element_size(dtype));
    return {dtype, static_cast<char*>(data) + bytes, stride};
  }
  // One element, for all.
  Run only(ptrdiff_t index) const { return {dtype, from(index).data, 0}; }
  bool is_line_of(ScalarType wanted) const { return dtype == wanted && stride == 1; }
};

inline Run run_of(float* values) { return {ScalarType::Float, values, 1}; }

// How many elements a buffer on the stack holds.
inline constexpr ptrdiff_t kRunChunk = 128;

// `count` is positive, and `codes` is a line of integers of up to 4 bytes.
void quantize_run(const Run& values, const Run& scales, const Run& zeros, ptrdiff_t count,
                  const CodeRange& range, const Run& codes);
void dequantize_run(const Run& codes, const Run& scales, const Run& zeros, ptrdiff_t count,
                    const Run& values);
// The same for `groups` times `length` codes, with a scale and a zero point for each group.
void dequantize_groups(Run codes, Run scales, Run zeros, ptrdiff_t groups, ptrdiff_t length,
                       Run values);

Extremes extremes_of(Run values, ptrdiff_t count);

}  // namespace edgekern::cpu
