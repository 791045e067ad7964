// Values that pass between threads. Every thread of the warp, or of the block, must take part.
#pragma once

#include "cuda/scalar/arithmetic.h"

namespace edgekern::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffu;

// The value of that lane.
template <typename T>
EDGEKERN_DEVICE T shuffle(T x, int lane) {
  using Wide = std::conditional_t<(sizeof(T) < 4), int32_t, T>;
  return static_cast<T>(__shfl_sync(kWholeWarp, static_cast<Wide>(x), lane));
}

// The value of the lane whose number differs from this one's in these bits.
template <typename T>
EDGEKERN_DEVICE T shuffle_xor(T x, int bits) {
  using Wide = std::conditional_t<(sizeof(T) < 4), int32_t, T>;
  return static_cast<T>(__shfl_xor_sync(kWholeWarp, static_cast<Wide>(x), bits));
}

// Folds each group of kLanes neighbouring lanes. All of them get the result.
template <int kLanes = kWarpSize, typename T, typename Combine>
EDGEKERN_DEVICE T warp_reduce(T x, const Combine& combine) {
#pragma unroll
  for (int bit = kLanes / 2; bit > 0; bit /= 2) x = combine(x, shuffle_xor(x, bit));
  return x;
}

// Folds a block of kThreads threads along x, a power of two. All of them get the result.
template <int kThreads, typename T, typename Combine>
EDGEKERN_DEVICE T block_reduce(T x, const Combine& combine) {
  constexpr int kWarps = kThreads / kWarpSize;
  static_assert(kWarps > 0 && (kThreads & (kThreads - 1)) == 0);
  x = warp_reduce(x, combine);
  if constexpr (kWarps > 1) {
    __shared__ T partial[kWarps];
    // An earlier call may still be reading.
    __syncthreads();
    if (threadIdx.x % kWarpSize == 0) partial[threadIdx.x / kWarpSize] = x;
    __syncthreads();
    x = warp_reduce<kWarps>(partial[threadIdx.x % kWarps], combine);
  }
  return x;
}

}  // namespace edgekern::gpu
