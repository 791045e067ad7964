// Contiguous lines of Half or BFloat16, to and from floats.
#pragma once

#include <cstddef>

#include "cpu/isa.h"

namespace edgekern::cpu {

EDGEKERN_FOR_EACH_ISA(void widen_halves(bool is_bfloat, const void* from, ptrdiff_t count,
                                        float* to);
                      void narrow_to_halves(bool is_bfloat, const float* from, ptrdiff_t count,
                                            void* to);)

}  // namespace edgekern::cpu
