// Elementary functions of float vectors. NaN gives NaN. Do not compile them with -ffast-math.
#pragma once

#include "simd/vec.h"

namespace edgekern::simd {
inline namespace EDGEKERN_SIMD_ISA {

// Horner's rule, with the highest power's coefficient first.
template <int N>
EDGEKERN_INLINE Floats polynomial(Floats x, const float (&coefficients)[N]) {
  Floats sum = coefficients[0];
  EDGEKERN_UNROLL
  for (int i = 1; i < N; ++i) sum = fma(sum, x, coefficients[i]);
  return sum;
}

// Within 1.5 units in the last place for every float, subnormal results included.
//
// Splits x into n ln 2 + r with |r| <= ln 2 / 2, and multiplies a minimax fit of e^r by 2^n. A loop
// of these is bound by latency, so the terms go in pairs rather than by Horner's rule.
EDGEKERN_INLINE Floats exp(Floats x) {
  constexpr float kLog2E = 1.44269504f;
  // The high part has so few bits that its product with n is exact.
  constexpr float kLn2High = 355.0f / 512;
  constexpr float kLn2Low = static_cast<float>(0.6931471805599453 - 355.0 / 512);
  // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits, here with two biases.
  constexpr float kRounder = 12582912.0f + 2 * 127;

  const Mask vanishes = x < -104.0f;
  x = clamp(x, -104.0f, 89.0f);
  const Floats rounded = fma(x, kLog2E, kRounder);
  const Floats n = rounded - kRounder;
  const Floats r = fma(n, -kLn2Low, fma(n, -kLn2High, x));

  const Floats square = r * r;
  const Floats high = fma(square, 1.38145406e-3f, fma(r, 8.36874545e-3f, 4.16683890e-2f));
  const Floats less_one = fma(square, fma(square, high, fma(r, 0.166665211f, 0.49999994f)), r);

  // 2^n may lie outside the normal floats, but each of its halves lies inside. Lanes whose result
  // is 0 get it from a factor of 0: underflow is very slow on some processors.
  const Vec<uint32_t> exponents = rounded.as<uint32_t>(), half = exponents >> 1;
  const Floats factor = ((half << 23) & ~vanishes.as<uint32_t>()).as<float>();
  return fma(less_one, factor, factor) * ((exponents - half) << 23).as<float>();
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::simd
