// Trigonometric, hyperbolic and power functions of float vectors, within the error bounds that
// docs/compiler.md states. They rely on a multiply-add that rounds once.
#pragma once

#include "tile/floats.h"

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {
namespace floats {

using simd::fma;
using simd::Mask;

inline constexpr float kHalfPi = 1.57079637f;
inline constexpr float kNan = __builtin_nanf("");

template <typename Function, typename... Operands>
__attribute__((noinline, cold)) Floats patch_lanes(Mask is_ordinary, Floats result,
                                                   Function function, Operands... operands) {
  return from_lanes<float, simd::kLanes>(
      [&](int lane) { return is_ordinary[lane] ? result[lane] : function(operands[lane]...); });
}

// Leaves the rare lanes to the C library.
template <typename Function, typename... Operands>
EDGEKERN_INLINE Floats patched(Mask is_ordinary, Floats result, Function function,
                               Operands... operands) {
  if (__builtin_expect(simd::all(is_ordinary), 1)) return result;
  return patch_lanes(is_ordinary, result, function, operands...);
}

EDGEKERN_INLINE Floats negate_where(Mask mask, Floats x) {
  return (x.as<uint32_t>() ^ (mask.as<uint32_t>() & 0x80000000u)).as<float>();
}

// 2^n (e^r - 1) + (2^n - 1), where x is n ln 2 + r. It is halved on the way, as n may be 128.
EDGEKERN_INLINE Floats expm1(Floats x) {
  constexpr float kSeries[] = {1.0f / 5040, 1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f};
  constexpr float kLn2Rest = static_cast<float>(0.6931471805599453 - kLn2);
  const Floats limited = simd::clamp(x, -20.0f, 89.0f);
  const Floats rounded = fma(limited, 1 / kLn2, 1.5f * kRounder + 126);
  const Floats n = rounded - (1.5f * kRounder + 126);
  const Floats r = fma(n, -kLn2Rest, fma(n, -kLn2, limited));
  const Floats half = (rounded.as<uint32_t>() << 23).as<float>();
  const Floats result = 2.0f * fma(half, fma(r * r, polynomial(r, kSeries), r), half - 0.5f);
  return select(absolute(x) < 0x1p-25f, x, result);
}

// The second term makes up for the rounding of 1 + x.
EDGEKERN_INLINE Floats log1p(Floats x) {
  const Floats sum = 1.0f + x, lost = x - (sum - 1.0f);
  const Floats result = log(sum) + select(absolute(lost) > 0.0f, lost / sum, Floats(0.0f));
  return select(sum == 1.0f, x, result);
}

EDGEKERN_INLINE Floats log10(Floats x) {
  return logarithm(x, [](Floats n, Floats rest) EDGEKERN_INLINE_LAMBDA {
    constexpr float kHigh = 1233.0f / 4096, kLow = static_cast<float>(0.30102999566398120 - kHigh);
    return fma(n, kHigh, fma(rest, 0.434294482f, n * kLow));
  });
}

// Beyond 20, these two are e^|x| / 2. That is e^(|x| - 1) times this, which overflows no sooner.
inline constexpr float kHalfE = 1.35914091f;

EDGEKERN_INLINE Floats sinh(Floats x) {
  const Mask is_large = absolute(x) > 20.0f;
  const Floats grown = expm1(select(is_large, absolute(x) - 1.0f, absolute(x)));
  return copysign(select(is_large, grown * kHalfE, 0.5f * (grown + grown / (grown + 1.0f))), x);
}

EDGEKERN_INLINE Floats cosh(Floats x) {
  const Mask is_large = absolute(x) > 20.0f;
  const Floats grown = exp(select(is_large, absolute(x) - 1.0f, absolute(x)));
  return select(is_large, grown * kHalfE, fma(grown, 0.5f, 0.5f / grown));
}

// ln(1 + less_one), or ln(2 x) where x is so large that its square might overflow.
EDGEKERN_INLINE Floats area(Floats x, Floats less_one) {
  const Mask is_large = x > 0x1p26f;
  return log1p(select(is_large, x, less_one)) + select(is_large, Floats(kLn2), Floats(0.0f));
}

EDGEKERN_INLINE Floats asinh(Floats x) {
  const Floats size = absolute(x);
  return copysign(area(size, size + x * x / (1.0f + sqrt(fma(x, x, 1.0f)))), x);
}

EDGEKERN_INLINE Floats acosh(Floats x) {
  const Floats excess = x - 1.0f;
  return select(x < 1.0f, Floats(kNan), area(x, excess + sqrt(excess * (x + 1.0f))));
}

EDGEKERN_INLINE Floats atanh(Floats x) {
  const Floats size = absolute(x);
  return copysign(0.5f * log1p(2.0f * (size / (1.0f - size))), x);
}

// x is quarters * pi / 2 + r, with |r| <= pi / 4. Only the low bits of `quarters` count.
struct Turn {
  Mask quarters;
  Floats sine, cosine;
  // Whether three floats of pi / 2 were enough to find r.
  Mask is_ordinary;

  EDGEKERN_INLINE explicit Turn(Floats x) {
    constexpr float kSine[] = {1.0f / 362880, -1.0f / 5040, 1.0f / 120, -1.0f / 6};
    constexpr float kCosine[] = {-1.0f / 3628800, 1.0f / 40320, -1.0f / 720,
                                 1.0f / 24,       -0.5f,        1.0f};
    const Floats rounded = fma(x, 1 / kHalfPi, 1.5f * kRounder), n = rounded - 1.5f * kRounder;
    const Floats r = fma(n, 1.71512451e-15f, fma(n, 4.37113883e-08f, fma(n, -kHalfPi, x)));
    quarters = rounded.as<int32_t>();
    sine = select(x == 0.0f, x, fma(r * (r * r), polynomial(r * r, kSine), r));
    cosine = polynomial(r * r, kCosine);
    is_ordinary = absolute(x) < 0x1p17f;
  }

  // The sine of x and this many more quarters.
  EDGEKERN_INLINE Floats sine_after(int32_t more) const {
    const Mask all = add(quarters, Mask(more));
    return negate_where((all & 2) == 2, select((all & 1) == 1, cosine, sine));
  }
};

EDGEKERN_INLINE Floats sin(Floats x) {
  const Turn turn(x);
  return patched(
      turn.is_ordinary, turn.sine_after(0), [](float v) { return __builtin_sinf(v); }, x);
}

EDGEKERN_INLINE Floats cos(Floats x) {
  const Turn turn(x);
  return patched(
      turn.is_ordinary, turn.sine_after(1), [](float v) { return __builtin_cosf(v); }, x);
}

EDGEKERN_INLINE Floats tan(Floats x) {
  const Turn turn(x);
  const Floats ratio = turn.sine_after(0) / turn.sine_after(1);
  return patched(turn.is_ordinary, ratio, [](float v) { return __builtin_tanf(v); }, x);
}

// Mirrors the point into the first octant. The series is a minimax fit of the relative error there.
EDGEKERN_INLINE Floats atan2(Floats y, Floats x) {
  constexpr float kSeries[] = {0.00292068604f, -0.016367905f, 0.0432118265f, -0.0755221164f,
                               0.106660035f,   -0.142110551f, 0.199937728f,  -0.333331527f};
  const Floats across = absolute(x), up = absolute(y);
  const Mask is_steep = up > across;
  Floats slope = select(is_steep, across, up) / select(is_steep, up, across);
  slope = select(up == across, select(up == 0.0f, up, Floats(1.0f)), slope);
  Floats angle = fma(slope * (slope * slope), polynomial(slope * slope, kSeries), slope);
  angle = select(is_steep, kHalfPi - angle, angle);
  return copysign(select(x.as<int32_t>() < 0, 2 * kHalfPi - angle, angle), y);
}

EDGEKERN_INLINE Floats atan(Floats x) { return atan2(x, 1.0f); }
EDGEKERN_INLINE Floats asin(Floats x) { return atan2(x, sqrt(fma(-x, x, 1.0f))); }
EDGEKERN_INLINE Floats acos(Floats x) { return atan2(sqrt(fma(-x, x, 1.0f)), x); }

// Exact. The quotient may have been rounded up to a whole number, which leaves a negative rest.
EDGEKERN_INLINE Floats fmod(Floats x, Floats y) {
  const Floats size = absolute(x), unit = absolute(y), times = floor(size / unit);
  const Floats rest = fma(-times, unit, size);
  return patched((times < kRounder) & (unit < kInfinity),
                 copysign(select(rest < 0.0f, rest + unit, rest), x),
                 [](float a, float b) { return __builtin_fmodf(a, b); }, x, y);
}

template <int N>
EDGEKERN_INLINE Vec<double> polynomial(Vec<double> x, const double (&coefficients)[N]) {
  Vec<double> sum = coefficients[0];
  EDGEKERN_UNROLL
  for (int i = 1; i < N; ++i) sum = sum * x + coefficients[i];
  return sum;
}

// 2^(y log2 x) for a normal x or 0. It works in doubles, so a power that a float holds is exact.
EDGEKERN_INLINE Floats positive_power(Floats x, Floats y) {
  constexpr double kLn2 = 0.6931471805599453;
  constexpr double kAtanh[] = {1.0 / 11, 1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1};
  constexpr double kExp[] = {1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24,
                             1.0 / 6,     0.5,        1,         1};
  const auto shift = (x.as<uint32_t>() - 0x3f3504f3u) & 0xff800000u;
  const Floats n = select(x == 0.0f, Floats(-kInfinity), convert<float>(shift.as<int32_t>() >> 23));
  const Vec<double> near_one = convert<double>((x.as<uint32_t>() - shift).as<float>());
  const Vec<double> s = (near_one - 1.0) / (near_one + 1.0);
  const Vec<double> exponent =
      convert<double>(y) * (convert<double>(n) + s * (2 / kLn2) * polynomial(s * s, kAtanh));
  // As in exp2, a sum leaves the nearest integer in the low bits, here with a double's bias.
  constexpr double kBiasedRounder = 0x1.8p52 + 1023;
  const Vec<double> rounded = exponent + kBiasedRounder;
  const Vec<double> fraction = polynomial((exponent - (rounded - kBiasedRounder)) * kLn2, kExp);
  const Floats result = convert<float>(fraction * (rounded.as<uint64_t>() << 52).as<double>());
  const Floats rough = convert<float>(exponent);
  return select(rough < -200.0f, Floats(0.0f), select(rough > 200.0f, Floats(kInfinity), result));
}

EDGEKERN_INLINE Floats pow(Floats x, Floats y) {
  if (simd::all(y == 2.0f)) return x * x;
  const Floats size = absolute(x);
  const Mask is_whole = rint(y) == y, is_even = rint(0.5f * y) == 0.5f * y;
  const Floats result =
      negate_where(x.as<int32_t>() & is_whole & ~is_even, positive_power(size, y));
  const Mask is_plain = ((size >= 0x1p-126f) & (size < kInfinity)) | ((x == 0.0f) & ~(y == 0.0f));
  return patched(
      is_plain & (absolute(y) < kInfinity), select((x < 0.0f) & ~is_whole, Floats(kNan), result),
      [](float a, float b) { return __builtin_powf(a, b); }, x, y);
}

}  // namespace floats
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
