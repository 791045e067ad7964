// The start of every file that is compiled once for each instruction set.
//
// Such a file defines everything inside namespace edgekern::cpu::EDGEKERN_SIMD_ISA, and calls no
// inline function or template from outside it and simd/, the standard library's and the runtime's
// included. The linker keeps one copy of those, and might give baseline code the AVX one.
#pragma once

#include "cpu/basics.h"
#include "simd/memory.h"
#include "simd/vec.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

using namespace ::edgekern::simd;

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
