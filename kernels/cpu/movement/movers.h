// The inner loops of indexing: they move elements between places that are given as lists.
#pragma once

#include "cpu/loop_nest.h"

namespace edgekern::cpu {

// So many places are listed at a time, on the stack.
inline constexpr ptrdiff_t kPlacesAtOnce = 128;

// Offsets, in elements.
struct Places {
  const ptrdiff_t *from, *to;
  ptrdiff_t count;
};

// Moves a `line` of elements for each place, in the order of the list.
using Mover = void(const char* from, char* to, const Places& places, const Loop& line);

// to = from, for any dtype.
Mover* assigning_mover(ScalarType dtype);

// to += from, or null if the dtype has no sums.
Mover* adding_mover(ScalarType dtype);

}  // namespace edgekern::cpu
