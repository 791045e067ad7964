// Copies of many short rows, for which calls of memcpy would take as long as the copying.
#pragma once

#include "cpu/basics.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

// In bytes.
inline constexpr ptrdiff_t kShortestRow = 32, kLongestRow = 512;

// Only 64-bit processors can be trusted with vectors at any address.
EDGEKERN_SHARED bool is_short_row(ptrdiff_t bytes) {
  return !kForSize && sizeof(void*) == 8 && bytes >= kShortestRow && bytes <= kLongestRow;
}

// Row i starts at from[sources[i] * unit], and goes to to[targets[i] * unit].
struct ListedRows {
  const ptrdiff_t *sources, *targets;
  ptrdiff_t count, unit, bytes;
};

EDGEKERN_FOR_EACH_ISA(void copy_even_rows(const char* from, ptrdiff_t from_step, char* to,
                                          ptrdiff_t to_step, ptrdiff_t count, ptrdiff_t bytes);
                      void copy_listed_rows(const char* from, char* to, const ListedRows& rows);)

}  // namespace edgekern::cpu
