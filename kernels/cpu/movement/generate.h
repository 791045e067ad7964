// Fills a tensor with values that depend on their logical position alone, so that neither layout
// nor threads change them.
#pragma once

#include "cpu/convert.h"
#include "cpu/movement/flattened.h"
#include "cpu/resources.h"

namespace edgekern::cpu {

// Even, so that batches part no pair of values.
inline constexpr ptrdiff_t kGeneratedAtOnce = 64;

// Casts `values` to the view's dtype, and stores them at `positions`.
template <typename T>
void write_in_order(const View& view, const Flattened& flat, Range positions, const T* values) {
  flat.for_each_run(positions, [&](ptrdiff_t done, Run run) {
    write_run(view.dtype(), view.element(run.offset), run.stride, run.length, values + done);
  });
}

// Calls visit(positions) on batches that cover [0, count), perhaps at the same time.
template <typename Visit>
void for_each_batch(const KernelContext& context, ptrdiff_t count, const Visit& visit) {
  share_work(context, divide_up(count, kGeneratedAtOnce), kGeneratedAtOnce, [&](Range batches) {
    for (ptrdiff_t batch = batches.first; batch < batches.last; ++batch) {
      const ptrdiff_t first = batch * kGeneratedAtOnce;
      visit(Range{first, first + lesser(kGeneratedAtOnce, count - first)});
    }
  });
}

// make(positions, T* values) gives the values of one batch. It may fill all kGeneratedAtOnce.
template <typename T, typename Make>
void generate(const KernelContext& context, const View& out, const Make& make) {
  if (out.empty()) return;
  const Flattened flat(out);
  for_each_batch(context, flat.count(), [&](Range positions) {
    T values[kGeneratedAtOnce];
    make(positions, values);
    write_in_order(out, flat, positions, values);
  });
}

// out[i] = start + i * step, for a vector. Integers wrap.
void fill_steps(const KernelContext& context, const Tensor& out, int64_t start, int64_t step);
void fill_steps(const KernelContext& context, const Tensor& out, double start, double step);

}  // namespace edgekern::cpu
