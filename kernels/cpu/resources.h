// How kernels use the context's scratch memory and threads.
#pragma once

#include "cpu/basics.h"
#include "edgekern/context.h"

namespace edgekern::cpu {

// Scratch that the caller can do without: null when there is too little, and the call goes on.
// The request still counts towards the context's scratch_peak.
inline float* try_scratch(KernelContext& context, ptrdiff_t floats) {
  constexpr size_t kCacheLine = 64;
  if (!context.ok()) return nullptr;
  float* const memory = context.allocate<float>(static_cast<size_t>(floats), kCacheLine);
  context.clear();
  return memory;
}

// Calls body(Range) on parts of [0, items), on several threads if each gets enough to pay for
// waking it. `cost` is about how many elements one item reads.
template <typename Body>
void share_work(const KernelContext& context, ptrdiff_t items, ptrdiff_t cost, const Body& body) {
  constexpr ptrdiff_t kLeastCostPerThread = 1 << 16;
  if (items <= 0) return;
  if (context.num_threads() == 1) return body(Range{0, items});
  context.parallel_for(0, items, divide_up(kLeastCostPerThread, cost > 0 ? cost : 1),
                       [&](ptrdiff_t first, ptrdiff_t last) { body(Range{first, last}); });
}

}  // namespace edgekern::cpu
