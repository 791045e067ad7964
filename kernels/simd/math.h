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

EDGEKERN_INLINE Floats sigmoid(Floats x) { return 1.0f / (1.0f + exp(-x)); }

EDGEKERN_INLINE Floats silu(Floats x) { return x / (1.0f + exp(-x)); }

// Near 0, where the form with exp cancels, the Taylor series takes over.
EDGEKERN_INLINE Floats tanh(Floats x) {
  constexpr float kSeries[] = {62.0f / 2835, -17.0f / 315, 2.0f / 15, -1.0f / 3, 1.0f};
  const Floats decay = exp(-2.0f * abs(x));
  const Floats far = (1.0f - decay) / (1.0f + decay);
  return select(abs(x) < 0.25f, x * polynomial(x * x, kSeries), select(x < 0.0f, -far, far));
}

// x times the normal distribution function, by Abramowitz and Stegun's formula 7.1.26 for erf.
EDGEKERN_INLINE Floats gelu(Floats x) {
  constexpr float kSeries[] = {1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f,
                               0.254829592f};
  const Floats t = 1.0f / fma(abs(x), 0.3275911f * 0.70710678f, 1.0f);
  const Floats tail = 0.5f * t * polynomial(t, kSeries) * exp(-0.5f * x * x);
  return x * select(x < 0.0f, tail, 1.0f - tail);
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::simd
