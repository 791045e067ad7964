// Loops over contiguous lines of floats. `from` and `to` may be the same memory.
#pragma once

#include "cpu/basics.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

// One window of a pooling, over a run of channels.
struct PoolWindow {
  Matrix<const float> values;
  ptrdiff_t rows, columns;
  float divisor;
  ptrdiff_t channels, in_channel_stride, out_channel_stride;
};

// scale_line:     to[i] = from[i] * scale + shift
// scale_columns:  to[r][i] = from[r][i] * scales[i] + shifts[i], for rows that are `stride` apart
// average_window: to[c] = the sum of channel c's window, over its divisor
EDGEKERN_FOR_EACH_ISA(void scale_line(const float* from, float* to, ptrdiff_t count, float scale,
                                      float shift);
                      void scale_columns(const float* from, float* to, ptrdiff_t rows,
                                         ptrdiff_t stride, ptrdiff_t count, const float* scales,
                                         const float* shifts);
                      void average_window(const PoolWindow& window, float* to);)

}  // namespace edgekern::cpu
