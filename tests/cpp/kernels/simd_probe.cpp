// Brings each path's exp within reach of baseline code.
#include "simd_probe.h"

#include "cpu/tuned/prelude.h"
#include "simd/math.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

void exp_line(const float* from, float* to, ptrdiff_t count) {
  map_line(from, to, count, [](Floats x) EDGEKERN_INLINE_LAMBDA { return exp(x); });
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
