#include "cpu/tuned/blend.h"

#include "cpu/tuned/prelude.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {

void blend_lines(const TappedLines& lines, const float* carry, float* to, ptrdiff_t to_stride) {
  const float* const from = lines.data;
  const Tap<float>*const first = lines.taps, *const last = first + lines.count;
  if (kLanes > 1 && lines.stride == 1) {
    return for_each_vector(lines.length, [&](ptrdiff_t i, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
      Floats sum = carry ? load_some(carry + i, lanes) : 0.0f;
      for (const Tap<float>* tap = first; tap < last; ++tap) {
        sum = fma(load_some(from + tap->offset + i, lanes), tap->weight, sum);
      }
      store_strided(sum, to + i * to_stride, to_stride, lanes);
    });
  }
  for (ptrdiff_t i = 0; i < lines.length; ++i) {
    float sum = carry ? carry[i] : 0.0f;
    for (const Tap<float>* tap = first; tap < last; ++tap) {
      sum += from[tap->offset + i * lines.stride] * tap->weight;
    }
    to[i * to_stride] = sum;
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
