// Finds the elements of a mask, or of any tensor of numbers, that are not zero.
#pragma once

#include "cpu/view.h"

namespace edgekern::cpu {

// Lists the logical positions of the true bytes of a mask from `position` on, and moves `position`
// past those that it has seen. Returns how many it listed: `most`, unless the mask ends first.
ptrdiff_t find_true(const View& mask, ptrdiff_t& position, ptrdiff_t* found, ptrdiff_t most);

ptrdiff_t count_nonzeros(const View& view);

// Writes the indices of each nonzero element to a row of `rows`, which is a matrix of Long.
void list_nonzeros(const View& view, const View& rows);

}  // namespace edgekern::cpu
