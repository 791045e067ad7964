#include "cpu/tuned/rows.h"

#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// A vector, since a compiler may copy so many mere bytes in halves.
using Piece = char __attribute__((vector_size(kShortestRow)));

// The last piece may overlap the one before it.
EDGEKERN_INLINE void copy_row(const char* from, char* to, ptrdiff_t bytes) {
  const auto copy = [=](ptrdiff_t i) EDGEKERN_INLINE_LAMBDA {
    Piece piece;
    __builtin_memcpy(&piece, from + i, sizeof piece);
    __builtin_memcpy(to + i, &piece, sizeof piece);
  };
  const ptrdiff_t last = bytes - kShortestRow;
#pragma GCC unroll 16
  for (ptrdiff_t i = 0; i < kLongestRow - kShortestRow; i += kShortestRow) {
    if (i >= last) break;
    copy(i);
  }
  copy(last);
}

}  // namespace

void copy_even_rows(const char* from, ptrdiff_t from_step, char* to, ptrdiff_t to_step,
                    ptrdiff_t count, ptrdiff_t bytes) {
  for (ptrdiff_t row = 0; row < count; ++row) {
    copy_row(from + row * from_step, to + row * to_step, bytes);
  }
}

void copy_listed_rows(const char* from, char* to, const ListedRows& rows) {
  const ListedRows own = rows;  // Which no store can change.
  for (ptrdiff_t row = 0; row < own.count; ++row) {
    copy_row(from + own.sources[row] * own.unit, to + own.targets[row] * own.unit, own.bytes);
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
