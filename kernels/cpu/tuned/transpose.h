#pragma once

#include "cpu/isa.h"
#include "cpu/transpose.h"

namespace edgekern::cpu {

// Transposes elements of four bytes, or returns false if the baseline's vectors suit as well.
EDGEKERN_FOR_EACH_ISA(bool transpose_wide(const Transposition& matrix);)

}  // namespace edgekern::cpu
