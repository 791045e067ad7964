// Threads that work on one item together, such as a row to reduce.
#pragma once

#include "model/cuda/lanes.h"

namespace edgekern::model::device {

// One array of each size, however many reductions a kernel has.
template <int kBytes>
EDGEKERN_DEVICE void* exchange_memory() {
  __shared__ uint4 memory[parts_of(kBytes, 16)];
  return memory;
}

// A block of kThreads has teams of kSize, whose members lie kStride threads apart. So kStride
// neighbouring threads have neighbouring items. All are powers of two, and kStride is 32 at most.
template <int kThreads, int kSize, int kStride = 1>
struct Team {
  static constexpr int kItems = kThreads / kSize, kSpan = kSize * kStride;

  static EDGEKERN_DEVICE unsigned item(unsigned block, unsigned thread = threadIdx.x) {
    return block * kItems + thread / kSpan * kStride + thread % kStride;
  }

  static EDGEKERN_DEVICE unsigned first_item_of_warp(unsigned block) {
    return item(block, threadIdx.x - threadIdx.x % kWarpSize);
  }

  static EDGEKERN_DEVICE unsigned member() { return threadIdx.x / kStride % kSize; }

  // Folds each lane over the team, and gives every member the result. The whole warp must call it,
  // or the whole block if a team spans warps. It is a barrier among them.
  template <typename T, int N, typename Combine>
  static EDGEKERN_DEVICE void fold(Lanes<T, N>& lanes, const Combine& combine) {
#pragma unroll
    for (int bit = kStride; bit < lesser(kSpan, kWarpSize); bit *= 2) {
#pragma unroll
      for (int i = 0; i < N; ++i) lanes[i] = combine(lanes[i], shuffle_xor(lanes[i], bit));
    }
    if constexpr (kSpan > kWarpSize) {
      constexpr int kWarps = kSpan / kWarpSize, kCount = kThreads / kWarpSize * N * kStride;
      T* const partial = static_cast<T*>(exchange_memory<kCount * sizeof(T)>());
      const unsigned warp = threadIdx.x / kWarpSize, first = warp - warp % kWarps;
      const auto at = [=](unsigned of_warp, int i) -> T& {
        return partial[(of_warp * N + i) * kStride + threadIdx.x % kStride];
      };
      // An earlier fold may still be reading.
      __syncthreads();
      if (threadIdx.x % kWarpSize < kStride) {
#pragma unroll
        for (int i = 0; i < N; ++i) at(warp, i) = lanes[i];
      }
      __syncthreads();
#pragma unroll
      for (int i = 0; i < N; ++i) {
        lanes[i] = at(first, i);
#pragma unroll
        for (int other = 1; other < kWarps; ++other) {
          lanes[i] = combine(lanes[i], at(first + other, i));
        }
      }
    } else if constexpr (kSize > 1) {
      __syncwarp();
    }
  }
};

}  // namespace edgekern::model::device
