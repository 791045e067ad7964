// The one copy under every operator that only moves data.
#pragma once

#include "cpu/loop_nest.h"
#include "cpu/resources.h"
#include "edgekern/context.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

// A line of so few elements costs more to start than to run.
inline constexpr ptrdiff_t kShortLine = 4;

// Copies one element of 1, 2, 4, 8 or 16 bytes at each step of `loops`, whose strides count
// elements. Source and destination do not overlap. The nest is used up.
void strided_copy(const KernelContext& context, const void* from, void* to, size_t element_size,
                  LoopNest& loops);

// The same for one loop, on the calling thread.
void copy_line(const char* from, char* to, ptrdiff_t element_size, const Loop& line);

// The same for two.
void copy_rows(const char* from, char* to, ptrdiff_t bytes, const Loop& rows, const Loop& line);

// The same for `count` neighbouring elements.
void copy_dense(const KernelContext& context, const void* from, void* to, size_t element_size,
                ptrdiff_t count);

// Merges a nest and splits it among threads. Calls body(offset in the source, offset in the
// destination, nest) for each part. The body may take its nest apart, which may be `loops` itself.
template <typename Body>
void share_nest(const KernelContext& context, LoopNest& loops, const Body& body) {
  constexpr ptrdiff_t kEnoughSteps = 32;
  loops.merge();
  int split = 0;
  ptrdiff_t elements = 1;
  for (int index = 0; index < loops.depth(); ++index) {
    elements *= loops[index].size;
    if (loops[split].size < lesser(kEnoughSteps, loops[index].size)) split = index;
  }
  if (!is_worth_sharing(context, elements)) return body(0, 0, loops);
  const Loop shared = loops[split];
  share_work(context, shared.size, elements / shared.size, [&](Range steps) {
    LoopNest part = loops;
    part.resize(split, length(steps));
    body(steps.first * shared.from_stride, steps.first * shared.to_stride, part);
  });
}

// The elements of `self` in the dim order of `out`, which has the same sizes and dtype: its own
// if the layouts agree, and otherwise a copy in `out`. A kernel that can work in place then needs
// to know only one layout.
const void* in_layout_of(const KernelContext& context, const Tensor& self, const Tensor& out);

// A dense tensor seen from one dimension: [outer, size, inner] in memory order.
struct AroundDim {
  ptrdiff_t outer, size, inner;
};

// `tensor` is not empty.
inline AroundDim around_dim(const Tensor& tensor, ptrdiff_t dim) {
  if (tensor.dim() == 0) return {1, 1, 1};
  const ptrdiff_t inner = tensor.strides()[static_cast<size_t>(dim)];
  return {tensor.numel() / (tensor.size(dim) * inner), tensor.size(dim), inner};
}

}  // namespace edgekern::cpu
