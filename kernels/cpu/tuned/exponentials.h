// Loops built on the vector exp. `from` and `to` may be the same memory.
#pragma once

#include "cpu/basics.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

// exponentiate_line: to[i] = exp(from[i] - peak), unless `to` is null; returns their sum
// softmax_rows:      along each of `rows` rows of `size` neighbours
// softmax_columns:   down each of `columns` neighbouring columns, whose rows are `stride` apart
EDGEKERN_FOR_EACH_ISA(float exponentiate_line(const float* from, float* to, ptrdiff_t size,
                                              float peak);
                      void softmax_rows(const float* from, float* to, ptrdiff_t size,
                                        ptrdiff_t rows, bool logarithm);
                      void softmax_columns(const float* from, float* to, ptrdiff_t size,
                                           ptrdiff_t stride, ptrdiff_t columns, bool logarithm);)

}  // namespace edgekern::cpu
