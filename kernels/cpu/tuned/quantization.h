// Contiguous lines of floats, to and from their integer codes.
#pragma once

#include <cstdint>

#include "cpu/basics.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

// A factor and a zero point for a whole line, or for each of its elements.
struct Affine {
  const float *factors, *zeros;
  bool is_per_element;
};

struct CodeRange {
  int32_t least, greatest;
  // PyTorch's per-token operator rounds after it adds the zero point, and the others before.
  bool rounds_last = false;
};

enum class CodeFormat : uint8_t { unsigned_bytes, signed_bytes, floats };

// Of some numbers and 0, which a quantized range must hold.
struct Extremes {
  float least = 0, greatest = 0;
};

// quantize_line:   to[i] = clamp(round(from[i] * factor) + zero), in `bytes` bytes: 1, 2 or 4
// dequantize_line: to[i] = (from[i] - zero) * factor
// dequantize_groups: the same for bytes, with a factor and a zero for each `length` of them
// widen_extremes:  takes in every element but NaN
EDGEKERN_FOR_EACH_ISA(void quantize_line(const float* from, ptrdiff_t count, const Affine& affine,
                                         const CodeRange& range, size_t bytes, void* to);
                      void dequantize_line(CodeFormat format, const void* from, ptrdiff_t count,
                                           const Affine& affine, float* to);
                      void dequantize_groups(CodeFormat format, const void* from, ptrdiff_t groups,
                                             ptrdiff_t length, const Affine& affine, float* to);
                      void widen_extremes(const float* from, ptrdiff_t count, Extremes& extremes);)

}  // namespace edgekern::cpu
