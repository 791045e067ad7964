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

// About how many elements a thread must read to pay for waking it.
inline constexpr ptrdiff_t kLeastCostPerThread = 1 << 14;

// How many threads to use for work that would pay for `most`.
inline ptrdiff_t threads_for(const KernelContext& context, int64_t most) {
  if (most < 2) return 1;
  const auto threads = static_cast<ptrdiff_t>(context.num_threads());
  return most < threads ? static_cast<ptrdiff_t>(most) : threads;
}

inline bool is_worth_sharing(const KernelContext& context, ptrdiff_t cost) {
  return cost >= 2 * kLeastCostPerThread && context.num_threads() > 1;
}

// Out of line, so that one copy serves every kernel.
[[gnu::noinline]] inline void share_parts(const KernelContext& context, ptrdiff_t items,
                                          ptrdiff_t cost, const void* state,
                                          void (*body)(const void* state, Range part)) {
  context.parallel_for(0, items, divide_up(kLeastCostPerThread, greater(cost, 1)),
                       [=](ptrdiff_t first, ptrdiff_t last) { body(state, {first, last}); });
}

// Calls body(Range) on parts of [0, items), on several threads if each gets enough to pay for
// waking it. `cost` is about how many elements one item reads.
template <typename Body>
void share_work(const KernelContext& context, ptrdiff_t items, ptrdiff_t cost, const Body& body) {
  if constexpr (!kForSize) {
    if (items <= 0) return;
    ptrdiff_t total;
    if (__builtin_mul_overflow(items, greater(cost, 1), &total)) total = PTRDIFF_MAX;
    if (!is_worth_sharing(context, total)) return body(Range{0, items});
  }
  share_parts(context, items, cost, &body,
              [](const void* state, Range part) { (*static_cast<const Body*>(state))(part); });
}

}  // namespace edgekern::cpu
