// Transposes a square of vectors in registers.
#pragma once

#include "simd/shuffle.h"

namespace edgekern::simd {
inline namespace EDGEKERN_SIMD_ISA {

// Within each group of lanes: the first (0) or second (1) half of a[0], b[0], a[1], b[1], ...
template <int Half, int Group, typename T, int N, int... I>
EDGEKERN_INLINE Vec<T, N> zip_groups(Vec<T, N> a, Vec<T, N> b, std::integer_sequence<int, I...>) {
  return shuffle<(I / Group * Group + (Half * Group + I % Group) / 2 + I % 2 * N)...>(a, b);
}

// The even (0) or odd (1) groups of lanes of `a`, and then those of `b`.
template <int Half, int Group, typename T, int N, int... I>
EDGEKERN_INLINE Vec<T, N> unzip_groups(Vec<T, N> a, Vec<T, N> b, std::integer_sequence<int, I...>) {
  return shuffle<((I / Group * 2 + Half) * Group + I % Group)...>(a, b);
}

// Shuffles are cheapest within groups of 16 bytes, or of whole such groups. So this transposes the
// small squares that the groups form, and then moves those as wholes.
template <typename T, int N>
EDGEKERN_INLINE void transpose(Vec<T, N> (&rows)[N]) {
  constexpr int kGroup = N * sizeof(T) < 16 ? N : static_cast<int>(16 / sizeof(T));
  constexpr int kGroups = N / kGroup;
  constexpr std::make_integer_sequence<int, N> lanes;
  Vec<T, N> before[N];
  EDGEKERN_UNROLL
  for (int round = 1; round < kGroup; round *= 2) {
    EDGEKERN_UNROLL
    for (int i = 0; i < N; ++i) before[i] = rows[i];
    EDGEKERN_UNROLL
    for (int i = 0; i < N; i += 2) {
      const int a = i / kGroup * kGroup + i % kGroup / 2, b = a + kGroup / 2;
      rows[i] = zip_groups<0, kGroup>(before[a], before[b], lanes);
      rows[i + 1] = zip_groups<1, kGroup>(before[a], before[b], lanes);
    }
  }
  if constexpr (kGroups > 1) {
    EDGEKERN_UNROLL
    for (int round = 1; round < kGroups; round *= 2) {
      EDGEKERN_UNROLL
      for (int i = 0; i < N; ++i) before[i] = rows[i];
      EDGEKERN_UNROLL
      for (int i = 0; i < N / 2; ++i) {
        const int a = i / kGroup * 2 * kGroup + i % kGroup, b = a + kGroup;
        rows[i] = unzip_groups<0, kGroup>(before[a], before[b], lanes);
        rows[i + N / 2] = unzip_groups<1, kGroup>(before[a], before[b], lanes);
      }
    }
  }
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::simd
