#include "cpu/tuned/lines.h"

#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// Vectors run across channels, which are neighbours in memory.
void average_interleaved(const PoolWindow& window, float* to) {
  for_each_vector(window.channels, [&](ptrdiff_t c, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
    Floats sum = 0.0f;
    for (ptrdiff_t y = 0; y < window.rows; ++y) {
      Floats row_sum = 0.0f;
      for (ptrdiff_t x = 0; x < window.columns; ++x) {
        row_sum += load_some(corner(window.values, y, x).data + c, lanes);
      }
      sum += row_sum;
    }
    store_strided(sum / window.divisor, to + c * window.out_channel_stride,
                  window.out_channel_stride, lanes);
  });
}

// Vectors run along the window's rows, or along all of it when the rows follow on each other.
void average_planar(const PoolWindow& window, float* to) {
  const ptrdiff_t step = window.values.column_stride;
  const bool is_one_line = window.values.row_stride == window.columns * step;
  const ptrdiff_t lines = is_one_line ? 1 : window.rows;
  const ptrdiff_t count = is_one_line ? window.rows * window.columns : window.columns;
  for (ptrdiff_t c = 0; c < window.channels; ++c) {
    Floats sum = 0.0f;
    for (ptrdiff_t y = 0; y < lines; ++y) {
      const float* const line = corner(window.values, y, 0).data + c * window.in_channel_stride;
      for (ptrdiff_t x = 0; x < count; x += kLanes) {
        sum += load_strided(line + x * step, step, count - x);
      }
    }
    to[c * window.out_channel_stride] = reduce_sum(sum) / window.divisor;
  }
}

}  // namespace

void scale_line(const float* from, float* to, ptrdiff_t count, float scale, float shift) {
  map_line(from, to, count, [=](Floats x) EDGEKERN_INLINE_LAMBDA { return fma(x, scale, shift); });
}

void scale_columns(const float* from, float* to, ptrdiff_t rows, ptrdiff_t stride, ptrdiff_t count,
                   const float* scales, const float* shifts) {
  for (ptrdiff_t row = 0; row < rows; ++row) {
    for_each_vector(count, [=](ptrdiff_t i, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
      const Floats x = load_some(from + row * stride + i, lanes);
      const Floats y = fma(x, load_some(scales + i, lanes), load_some(shifts + i, lanes));
      store_some(y, to + row * stride + i, lanes);
    });
  }
}

void average_window(const PoolWindow& window, float* to) {
  if (kLanes > 1 && window.in_channel_stride == 1) return average_interleaved(window, to);
  average_planar(window, to);
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
