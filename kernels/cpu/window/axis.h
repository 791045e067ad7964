// Where a pooling's windows lie along one axis. Plain data, which tuned code uses too.
#pragma once

#include <cstdint>

#include "cpu/basics.h"

namespace edgekern::cpu {

// Window o has `kernel` taps, `dilation` apart, from o * stride - padding on.
struct PoolAxis {
  int64_t kernel, stride, padding, dilation;
  ptrdiff_t input, output;
};

// The taps of a window that lie inside the input, and how many lie inside it or its padding.
struct Span {
  ptrdiff_t first, count;
  int64_t padded_count;
};

EDGEKERN_SHARED Span span_of(const PoolAxis& axis, ptrdiff_t position) {
  const int64_t start = position * axis.stride - axis.padding;
  const auto taps_before = [&](int64_t end) __attribute__((always_inline)) {
    const int64_t room = end > start ? end - start : 0;
    const int64_t taps = axis.dilation == 1 ? room : (room + axis.dilation - 1) / axis.dilation;
    return taps < axis.kernel ? taps : axis.kernel;
  };
  const int64_t skipped = taps_before(0);
  return {static_cast<ptrdiff_t>(start + skipped * axis.dilation),
          static_cast<ptrdiff_t>(taps_before(axis.input) - skipped),
          taps_before(axis.input + axis.padding)};
}

struct Pool {
  PoolAxis height, width;
};

struct AveragePool : Pool {
  // Windows share out the input evenly. Of each axis, only `input` and `output` count.
  bool adaptive;
  bool count_padding;
  // 0 divides by the number of values in the window.
  int64_t divisor;
};

}  // namespace edgekern::cpu
