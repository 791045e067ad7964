// Contiguous lines of the narrow dtypes, to and from Float or Int.
#pragma once

#include <cstddef>

#include "cpu/isa.h"
#include "edgekern/scalar_type.h"

namespace edgekern::cpu {

// widen_halves, narrow_to_halves: for Half or BFloat16.
// write_steps: to[i] = start + (first + i) * step, worked out in Double.
// cast_line: does nothing and returns false, unless the pair of dtypes is one that vectors serve.
EDGEKERN_FOR_EACH_ISA(
    void widen_halves(bool is_bfloat, const void* from, ptrdiff_t count, float* to);
    void narrow_to_halves(bool is_bfloat, const float* from, ptrdiff_t count, void* to);
    void write_steps(double start, double step, int32_t first, ptrdiff_t count, float* to);
    bool cast_line(ScalarType from_dtype, const void* from, ptrdiff_t count, ScalarType to_dtype,
                   void* to);)

}  // namespace edgekern::cpu
