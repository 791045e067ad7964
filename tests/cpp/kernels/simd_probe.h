#pragma once

#include <cstddef>

#include "cpu/isa.h"

namespace edgekern::cpu {

EDGEKERN_FOR_EACH_ISA(void exp_line(const float* from, float* to, ptrdiff_t count);)

}  // namespace edgekern::cpu
