// The one copy under every operator that only moves data.
#pragma once

#include "cpu/loop_nest.h"
#include "edgekern/context.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

// Copies one element of 1, 2, 4, 8 or 16 bytes at each step of `loops`, whose strides count
// elements. Source and destination do not overlap.
void strided_copy(const KernelContext& context, const void* from, void* to, size_t element_size,
                  LoopNest loops);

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
