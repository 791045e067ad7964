// Moves lanes about, in patterns that are known at compile time.
#pragma once

#include <utility>

#include "simd/vec.h"

namespace edgekern::simd {
inline namespace EDGEKERN_SIMD_ISA {

// Picks lanes by number, where those of `b` follow those of `a`.
template <int... Lanes, typename T, int N>
EDGEKERN_INLINE Vec<T, N> shuffle(Vec<T, N> a, Vec<T, N> b) {
  static_assert(sizeof...(Lanes) == N);
  if constexpr (N == 1) {
    return (Lanes + ...) == 0 ? a : b;
  } else {
#if defined(__clang__)
    return Vec<T, N>::from_raw(__builtin_shufflevector(a.raw, b.raw, Lanes...));
#else
    using Numbers = decltype(a.raw < b.raw);
    return Vec<T, N>::from_raw(__builtin_shuffle(a.raw, b.raw, Numbers{Lanes...}));
#endif
  }
}

template <int Half, typename T, int N, int... I>
EDGEKERN_INLINE Vec<T, N> interleave(Vec<T, N> a, Vec<T, N> b, std::integer_sequence<int, I...>) {
  return shuffle<((Half * N + I) / 2 + (Half * N + I) % 2 * N)...>(a, b);
}

// The first (0) or second (1) half of a[0], b[0], a[1], b[1], ...
template <int Half, typename T, int N>
EDGEKERN_INLINE Vec<T, N> interleave(Vec<T, N> a, Vec<T, N> b) {
  return interleave<Half>(a, b, std::make_integer_sequence<int, N>{});
}

template <typename T, int N, int... I>
EDGEKERN_INLINE Vec<T, N> even_lanes(Vec<T, N> a, Vec<T, N> b, std::integer_sequence<int, I...>) {
  return shuffle<(2 * I)...>(a, b);
}

// a[0], a[2], ..., b[0], b[2], ...
template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> even_lanes(Vec<T, N> a, Vec<T, N> b) {
  return even_lanes(a, b, std::make_integer_sequence<int, N>{});
}

template <typename T, int N, int... I>
EDGEKERN_INLINE Vec<T, N> odd_lanes(Vec<T, N> a, Vec<T, N> b, std::integer_sequence<int, I...>) {
  return shuffle<(2 * I + 1)...>(a, b);
}

// a[1], a[3], ..., b[1], b[3], ...
template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> odd_lanes(Vec<T, N> a, Vec<T, N> b) {
  return odd_lanes(a, b, std::make_integer_sequence<int, N>{});
}

// pair[0], pair[1], pair[0], pair[1], ...
template <int N>
EDGEKERN_INLINE Vec<float, N> repeat_pair(const float* pair) {
  uint64_t bits;
  __builtin_memcpy(&bits, pair, sizeof bits);
  return Vec<float, N>::from_raw((typename Vec<float, N>::Raw)Vec<uint64_t, N / 2>(bits).raw);
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::simd
