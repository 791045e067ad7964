// Loops that make one value of each of several lines of floats.
#pragma once

#include <cstdint>

#include "cpu/basics.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

// The rows of a matrix. One of its strides is 1, unless there is only one row.
struct Lines {
  Matrix<const float> values;
  ptrdiff_t count, length;
};

// - spreads_of_lines: a pivot near the mean, and the sums of the distances from it and their
// squares
// - extremes_of_lines: the least or greatest value, or NaN, and its first index if `indices` is
// given
// - extreme_of_ints: the least or greatest of at least one
// - distances_to_lines: the p-norm of line - origin, for a column stride of 1 and a finite p > 0.
//   Unless p is 2, the root is left to the caller.
EDGEKERN_FOR_EACH_ISA(
    void sum_lines(const Lines& lines, float* sums);
    void spreads_of_lines(const Lines& lines, float* pivots, float* residues, float* squares);
    void extremes_of_lines(const Lines& lines, bool least, float* values, float* indices);
    int32_t extreme_of_ints(const int32_t* values, ptrdiff_t count, bool least);
    void distances_to_lines(const Lines& lines, const float* origin, float p, float* distances);)

}  // namespace edgekern::cpu
