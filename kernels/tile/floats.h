// Rounding, exponentials and logarithms of float vectors, within the error bounds that
// docs/compiler.md states.
#pragma once

#include "simd/math.h"
#include "tile/arithmetic.h"

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {
namespace floats {

using simd::exp;
using simd::Floats;
using simd::polynomial;

inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kLn2 = 0.693147181f;
inline constexpr float kRounder = 8388608.0f;  // 2^23: a sum with it has no fraction.

EDGEKERN_INLINE Floats copysign(Floats magnitude, Floats sign) {
  return (absolute(magnitude).as<uint32_t>() | (sign.as<uint32_t>() & 0x80000000u)).as<float>();
}

EDGEKERN_INLINE Floats sqrt(Floats x) {
#if defined(EDGEKERN_SIMD_AVX512) && defined(__AVX512F__)
  return Floats::from_raw(_mm512_maskz_sqrt_ps(0xffff, x.raw));
#elif defined(EDGEKERN_SIMD_AVX2)
  return Floats::from_raw(_mm256_sqrt_ps(x.raw));
#elif defined(EDGEKERN_SIMD_NEON)
  return Floats::from_raw(vsqrtq_f32(x.raw));
#else
  return from_lanes<float, simd::kLanes>([&](int lane) { return __builtin_sqrtf(x[lane]); });
#endif
}

EDGEKERN_INLINE Floats rint(Floats x) {
#if defined(EDGEKERN_SIMD_HELIUM)
  return Floats::from_raw(vrndnq_f32(x.raw));
#else
  const Floats size = absolute(x);
  return copysign(select(size < kRounder, (size + kRounder) - kRounder, size), x);
#endif
}

EDGEKERN_INLINE Floats floor(Floats x) { return select(rint(x) > x, rint(x) - 1.0f, rint(x)); }
EDGEKERN_INLINE Floats ceil(Floats x) { return -floor(-x); }
EDGEKERN_INLINE Floats trunc(Floats x) { return copysign(floor(absolute(x)), x); }

// 2^n times the Taylor series of 2^r, where x is n + r and |r| <= 1/2.
EDGEKERN_INLINE Floats exp2(Floats x) {
  constexpr float kSeries[] = {1.52527338e-5f, 1.54035304e-4f, 1.33335581e-3f, 9.61812911e-3f,
                               5.55041087e-2f, 2.40226507e-1f, kLn2,           1.0f};
  // Lanes whose result is 0 compute 2^0 instead: underflow is very slow on some processors.
  const simd::Mask vanishes = x < -150.0f;
  x = select(vanishes, Floats(0.0f), simd::min(129.0f, x));
  const Floats rounded = x + 1.5f * kRounder;
  const Floats r = x - (rounded - 1.5f * kRounder);
  // 2^n may lie outside the normal floats, but each of its halves lies inside.
  const auto exponents = rounded.as<uint32_t>() - Floats(1.5f * kRounder).as<uint32_t>() + 254u;
  const auto half = exponents >> 1;
  const Floats result =
      polynomial(r, kSeries) * (half << 23).as<float>() * ((exponents - half) << 23).as<float>();
  return select(vanishes, Floats(0.0f), result);
}

// Writes x as 2^n (1 + f) with 1 + f between the square roots of 1/2 and 2, and gives
// finish(n, ln(1 + f)). That logarithm is 2 atanh(s) with s = f / (2 + f), arranged so that its
// leading term, f, is exact.
template <typename Finish>
EDGEKERN_INLINE Floats logarithm(Floats x, const Finish& finish) {
  constexpr float kSeries[] = {2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3};
  const simd::Mask is_subnormal = x < 0x1p-126f;
  const auto bits = select(is_subnormal, x * 0x1p23f, x).as<uint32_t>();
  const auto shift = (bits - 0x3f3504f3u) & 0xff800000u;
  const Floats n = convert<float>((shift.as<int32_t>() >> 23) - (is_subnormal & 23));
  const Floats f = (bits - shift).as<float>() - 1.0f;
  const Floats s = f / (2.0f + f);
  const Floats result = finish(n, f - s * (f - s * s * polynomial(s * s, kSeries)));
  const Floats outside = select(x == 0.0f, Floats(-kInfinity), Floats(__builtin_nanf("")));
  return select(x > 0.0f, select(x < kInfinity, result, x), outside);
}

EDGEKERN_INLINE Floats log(Floats x) {
  return logarithm(x, [](Floats n, Floats rest) EDGEKERN_INLINE_LAMBDA {
    constexpr float kHigh = 355.0f / 512, kLow = static_cast<float>(0.6931471805599453 - kHigh);
    return simd::fma(n, kHigh, simd::fma(n, kLow, rest));
  });
}

EDGEKERN_INLINE Floats log2(Floats x) {
  return logarithm(
      x, [](Floats n, Floats rest) EDGEKERN_INLINE_LAMBDA { return simd::fma(rest, 1 / kLn2, n); });
}

// x P(x^2) / Q(x^2), for an odd function that reaches 1 at `limit` as far as a float can tell.
// The coefficients are minimax fits of the relative error, by Lawson's iteration.
template <int N>
EDGEKERN_INLINE Floats saturating(Floats x, float limit, const float (&p)[N], const float (&q)[N]) {
  const Floats t = simd::min(limit, absolute(x));
  const Floats ratio = t * polynomial(t * t, p) / polynomial(t * t, q);
  return copysign(select(t >= limit, Floats(1.0f), simd::min(1.0f, ratio)), x);
}

EDGEKERN_INLINE Floats tanh(Floats x) {
  constexpr float kP[] = {1.33191298e-8f, 2.05835277e-5f, 3.49403755e-3f, 0.133797213f, 1.0f};
  constexpr float kQ[] = {7.76204445e-7f, 3.28309776e-4f, 2.58710850e-2f, 0.467130363f, 1.0f};
  return saturating(x, 9.02f, kP, kQ);
}

EDGEKERN_INLINE Floats erf(Floats x) {
  constexpr float kP[] = {2.05008746e-6f, 2.84883223e-4f, 3.76563054e-3f,
                          5.27487658e-2f, 0.190406755f,   1.12837911f};
  constexpr float kQ[] = {3.80917409e-5f, 1.16253912e-3f, 1.49692437e-2f,
                          0.114109233f,   0.502076328f,   1.0f};
  return saturating(x, 3.92f, kP, kQ);
}

}  // namespace floats
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
