// Values that pass between threads. Every thread of the warp must take part.
#pragma once

#include "cuda/scalar/arithmetic.h"

namespace edgekern::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffu;

// The value of the lane whose number differs from this one's in these bits.
template <typename T>
EDGEKERN_DEVICE T shuffle_xor(T x, int bits) {
  using Wide = std::conditional_t<(sizeof(T) < 4), int32_t, T>;
  return static_cast<T>(__shfl_xor_sync(kWholeWarp, static_cast<Wide>(x), bits));
}

}  // namespace edgekern::gpu
