// The bounds of generated loops.
#pragma once

#include "tile/arithmetic.h"

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {

// A row's length is a power of two, so it is a whole number of these vectors.
constexpr int lanes_for(int32_t length) { return length < simd::kLanes ? length : simd::kLanes; }

// base + step * (first, first + 1, ...).
template <int N, typename T>
EDGEKERN_INLINE Vec<T, N> ramp(T base, T step, ptrdiff_t first) {
  const T start = add(base, mul(step, static_cast<T>(first)));
  return add(splat<N>(start), mul(splat<N>(step), Vec<T, N>::iota()));
}

// Whether base, base + step, ... goes on for `length` elements without wrapping.
template <typename T>
EDGEKERN_INLINE bool never_wraps(T base, T step, int32_t length) {
  T last;
  return !__builtin_mul_overflow(step, length - 1, &last) &&
         !__builtin_add_overflow(base, last, &last);
}

// How many of base, base + 1, ..., at most `length`, are below `limit`, or with `or_equal` not
// above.
template <typename T>
EDGEKERN_INLINE int32_t count_below(T base, T limit, bool or_equal, int32_t length) {
  if (base > limit) return 0;
  using U = std::make_unsigned_t<T>;
  const U gap = static_cast<U>(limit) - static_cast<U>(base);
  return gap >= static_cast<U>(length) ? length : static_cast<int32_t>(gap) + or_equal;
}

// Python's range(start, stop, step), even where a step past the end would overflow.
template <typename T>
EDGEKERN_INLINE bool in_range(T index, T stop, T step) {
  return step > 0 ? index < stop : step != 0 && index > stop;
}

template <typename T>
EDGEKERN_INLINE T next_in_range(T index, T stop, T step) {
  T next;
  return __builtin_add_overflow(index, step, &next) ? stop : next;
}

// A running reduction of vectors. It takes turns among several sums to hide their latency; moving
// them round costs nothing once the loop is unrolled.
template <typename T, int N, int kCount>
struct Accumulators {
  Vec<T, N> sums[kCount];

  EDGEKERN_INLINE explicit Accumulators(T identity) {
    EDGEKERN_UNROLL
    for (int i = 0; i < kCount; ++i) sums[i] = identity;
  }

  template <typename Combine>
  EDGEKERN_INLINE void take(Vec<T, N> values, const Combine& combine) {
    const Vec<T, N> next = combine(sums[0], values);
    EDGEKERN_UNROLL
    for (int i = 1; i < kCount; ++i) sums[i - 1] = sums[i];
    sums[kCount - 1] = next;
  }

  template <typename Combine>
  EDGEKERN_INLINE T total(const Combine& combine) const {
    Vec<T, N> all = sums[0];
    EDGEKERN_UNROLL
    for (int i = 1; i < kCount; ++i) all = combine(all, sums[i]);
    return fold_lanes(all, combine);
  }
};

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
