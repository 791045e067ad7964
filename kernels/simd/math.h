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
// Splits x into n ln 2 + r with |r| <= ln 2 / 2, and multiplies the Taylor series of e^r by 2^n.
EDGEKERN_INLINE Floats exp(Floats x) {
  constexpr float kLog2E = 1.44269504f;
  // The high part has so few bits that its product with n is exact.
  constexpr float kLn2High = 355.0f / 512;
  constexpr float kLn2Low = static_cast<float>(0.6931471805599453 - 355.0 / 512);
  // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
  constexpr float kRounder = 12582912.0f;
  constexpr float kSeries[] = {1.0f / 5040, 1.0f / 720, 1.0f / 120, 1.0f / 24,
                               1.0f / 6,    1.0f / 2,   1.0f,       1.0f};

  // Lanes whose result is 0 compute e^0 instead: underflow is very slow on some processors.
  const Mask vanishes = x < -104.0f;
  x = select(vanishes, Floats(0.0f), min(89.0f, x));

  const Floats rounded = fma(x, kLog2E, kRounder);
  const Floats n = rounded - kRounder;
  const Floats r = fma(n, -kLn2Low, fma(n, -kLn2High, x));

  // 2^n may lie outside the normal floats, but each of its halves lies inside.
  const Vec<uint32_t> exponents = rounded.as<uint32_t>() - Floats(kRounder).as<uint32_t>() + 254u;
  const Vec<uint32_t> half = exponents >> 1;
  const Floats result =
      polynomial(r, kSeries) * (half << 23).as<float>() * ((exponents - half) << 23).as<float>();
  return select(vanishes, Floats(0.0f), result);
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::simd
