// Rearranges tiles in registers, a block of vectors at a time.
#pragma once

#include "simd/shuffle.h"
#include "tile/loops.h"

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {

// Shuffles pick 32-bit lanes, so other elements go one at a time.
template <typename T>
constexpr int shuffled_lanes(int32_t length) {
  return sizeof(T) == 4 ? lanes_for(length) : 1;
}

// a[0], a[2], ..., and then b[1], b[3], ...
template <typename T, int N, int... I>
EDGEKERN_INLINE Vec<T, N> every_other(Vec<T, N> a, Vec<T, N> b, std::integer_sequence<int, I...>) {
  return simd::shuffle<(2 * I + (2 * I >= N))...>(a, b);
}

// Every kStep-th element of a tile. It reads nothing past the last of them.
template <int N, int kStep, typename T>
EDGEKERN_INLINE Vec<T, N> read_tile(const T* first) {
  using Lanes = Vec<T, N>;
  if constexpr (kStep == 1) {
    return Lanes::load(first);
  } else if constexpr (kStep == 2 && shuffled_lanes<T>(N) > 1) {
    const Lanes low = Lanes::load(first), high = Lanes::load(first + N - 1);
    return every_other(low, high, std::make_integer_sequence<int, N>{});
  } else {
    return from_lanes<T, N>([&](int lane) EDGEKERN_INLINE_LAMBDA { return first[lane * kStep]; });
  }
}

// read_tile<N, 2> for a tile in the frame, which holds whole pairs. It loads the very vectors that
// were stored, since a load that straddles two of them waits until both have reached the cache.
template <int N, typename T>
EDGEKERN_INLINE Vec<T, N> read_of_pairs(const T* first) {
  if constexpr (shuffled_lanes<T>(N) == 1) {
    return read_tile<N, 2>(first);
  } else {
    const bool is_second = reinterpret_cast<uintptr_t>(first) / sizeof(T) % 2;
    const auto low = Vec<T, N>::load(first - is_second),
               high = Vec<T, N>::load(first - is_second + N);
    return is_second ? simd::odd_lanes(low, high) : simd::even_lanes(low, high);
  }
}

// to = a[0], b[0], a[1], b[1], ...
template <int kCount, typename T>
EDGEKERN_INLINE void interleave(const T* a, const T* b, T* to) {
  constexpr int N = shuffled_lanes<T>(kCount);
  for (int i = 0; i < kCount; i += N) {
    const auto left = Vec<T, N>::load(a + i), right = Vec<T, N>::load(b + i);
    simd::interleave<0>(left, right).store(to + 2 * i);
    simd::interleave<1>(left, right).store(to + 2 * i + N);
  }
}

// to[column][row] = from[row][column]. Interleaving a square's upper and lower halves log2(N)
// times transposes it.
template <int kRows, int kColumns, typename T>
__attribute__((noinline)) void transpose(const T* from, T* to) {
  // With AVX2, wider squares would need slow shuffles between a register's halves.
  constexpr int N = shuffled_lanes<T>(kRows < 4 || kColumns < 4 ? 1 : 4);
  for (int row = 0; row < kRows; row += N) {
    for (int column = 0; column < kColumns; column += N) {
      Vec<T, N> square[N], next[N];
      EDGEKERN_UNROLL
      for (int i = 0; i < N; ++i) square[i] = Vec<T, N>::load(from + (row + i) * kColumns + column);
      EDGEKERN_UNROLL
      for (int round = 1; round < N; round *= 2) {
        EDGEKERN_UNROLL
        for (int i = 0; i < N / 2; ++i) {
          next[2 * i] = simd::interleave<0>(square[i], square[i + N / 2]);
          next[2 * i + 1] = simd::interleave<1>(square[i], square[i + N / 2]);
        }
        EDGEKERN_UNROLL
        for (int i = 0; i < N; ++i) square[i] = next[i];
      }
      EDGEKERN_UNROLL
      for (int i = 0; i < N; ++i) square[i].store(to + (column + i) * kRows + row);
    }
  }
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
