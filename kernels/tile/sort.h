// Sorts a tile's row in place, by heapsort: no recursion, and no memory of its own.
#pragma once

#include <cstdint>

#include "simd/target.h"

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {

// NaN counts as the largest.
template <bool descending, typename T>
void sort_row(T* row, int32_t length) {
  const auto less = [](T a, T b) { return a < b || (a == a && b != b); };
  const auto before = [&](T a, T b) { return descending ? less(b, a) : less(a, b); };
  const auto sink = [&](T value, int32_t hole, int32_t end) {
    for (int32_t child; (child = 2 * hole + 1) < end; hole = child) {
      if (child + 1 < end && before(row[child], row[child + 1])) ++child;
      if (!before(value, row[child])) break;
      row[hole] = row[child];
    }
    row[hole] = value;
  };
  for (int32_t i = length / 2; i-- > 0;) sink(row[i], i, length);
  for (int32_t end = length; end-- > 1;) {
    const T last = row[end];
    row[end] = row[0];
    sink(last, 0, end);
  }
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
