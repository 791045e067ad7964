// Loops built on the vector exp. `from` and `to` may be the same memory.
#pragma once

#include "cpu/basics.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

// softmax_line works along `size` neighbours. softmax_columns works down each of `columns`
// neighbouring columns, whose `size` rows are `stride` apart.
EDGEKERN_FOR_EACH_ISA(void softmax_line(const float* from, float* to, ptrdiff_t size);
                      void softmax_columns(const float* from, float* to, ptrdiff_t size,
                                           ptrdiff_t stride, ptrdiff_t columns);)

}  // namespace edgekern::cpu
