// The work of the poolings, for arguments that were checked and outputs that have their final
// shapes. Tensors are [channel, height, width], perhaps after a batch dimension, in any dim orders.
#pragma once

#include "cpu/window/axis.h"
#include "cpu/window/images.h"

namespace edgekern::cpu {

// In a file of its own, so that it links without the converting path.
void float_average_pool(const KernelContext& context, const Tensor& self, const AveragePool& pool,
                        const Tensor& out);
void converting_average_pool(const KernelContext& context, const Tensor& self,
                             const AveragePool& pool, const Tensor& out);

// An index is y * width + x. The last NaN of a window wins, or else the first of its greatest.
void max_pool(const KernelContext& context, const Tensor& self, const Pool& pool, const Tensor& out,
              const Tensor& indices);

// Adds each of `values` to the element of `out` that its index names, and zeros the others. An
// index outside the image fails the call, with `out` partly written.
void scatter_to_maxima(KernelContext& context, const Tensor& values, const Tensor& indices,
                       const Tensor& out);

// What the two engines of each pooling share.

Span average_span(const PoolAxis& axis, bool adaptive, ptrdiff_t position);

// Calls visit(y, x, rows, columns, divisor) for each pixel of a strip.
template <typename Visit>
void for_each_window(const AveragePool& pool, const Strip& strip, const Visit& visit) {
  for (ptrdiff_t y = strip.rows.first; y < strip.rows.last; ++y) {
    const Span rows = average_span(pool.height, pool.adaptive, y);
    for (ptrdiff_t x = 0; x < pool.width.output; ++x) {
      const Span columns = average_span(pool.width, pool.adaptive, x);
      const int64_t count = pool.count_padding ? rows.padded_count * columns.padded_count
                                               : int64_t{rows.count} * columns.count;
      visit(y, x, rows, columns, pool.divisor ? pool.divisor : count);
    }
  }
}

// About how many elements one output reads.
inline ptrdiff_t cost_of(const Pool& pool) {
  return greater(2, pool.height.input / pool.height.output) *
         greater(2, pool.width.input / pool.width.output);
}

// Whether vectors can run along the output's rows, with columns exact as floats and indices in 32
// bits.
inline bool suits_row_vectors(const Pool& pool, const Images& in, const Images& out) {
  constexpr int64_t kMost = 64;
  const PoolAxis& axis = pool.width;
  return in.is_planar() && out.is_planar() && out.width >= 4 && in.width < 1 << 23 &&
         in.height * in.width < 1 << 30 && axis.kernel * axis.dilation <= kMost &&
         axis.stride <= kMost && pool.height.dilation <= kMost;
}

}  // namespace edgekern::cpu
