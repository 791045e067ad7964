// A weighted sum of lines of floats.
#pragma once

#include "cpu/basics.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

template <typename T>
struct Tap {
  ptrdiff_t offset;
  T weight;
};

// Lines of `length` elements that are `stride` apart, each at a tap's offset from `data`.
struct TappedLines {
  const float* data;
  ptrdiff_t stride, length;
  const Tap<float>* taps;
  ptrdiff_t count;
};

// Starts from the contiguous line `carry`, which may be `to`, or from 0 if that is null.
EDGEKERN_FOR_EACH_ISA(void blend_lines(const TappedLines& lines, const float* carry, float* to,
                                       ptrdiff_t to_stride);)

}  // namespace edgekern::cpu
