// What a thread does with its own elements of a tile, beyond arithmetic.
#pragma once

#include <cstdio>

#include "cuda/scalar.h"

// An array stays in registers only if all its indices are constants.
#define EDGEKERN_UNROLLED(index, count) \
  _Pragma("unroll") for (int32_t index = 0; index < (count); ++index)

namespace edgekern::gpu {

// Python's range(start, stop, step), even where a step past the end would overflow.
template <typename T>
EDGEKERN_DEVICE bool in_range(T index, T stop, T step) {
  return step > 0 ? index < stop : step != 0 && index > stop;
}

template <typename T>
EDGEKERN_DEVICE T next_in_range(T index, T stop, T step) {
  const T next = add(index, step);
  return step == 1 || (step > 0 ? next > index : next < index) ? next : stop;
}

// For a dividend whose sign has widened an access.
template <typename T>
EDGEKERN_DEVICE T trap_if_negative(T x) {
  if (static_cast<std::make_signed_t<T>>(x) < 0) __trap();
  return x;
}

// Within 2 units in the last place. A result below 2^-126 is 0.
EDGEKERN_DEVICE float quick_exp2(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

EDGEKERN_DEVICE float quick_exp(float x) { return quick_exp2(x * 1.44269504f); }

// Without the branch that `/` takes for rare operands. It is within 2 units in the last place,
// and nearly always rounded as `/` is.
EDGEKERN_DEVICE float quick_divide(float a, float b) {
  // The reciprocal must be a normal number, of a normal number.
  const float scale = fabsf(b) > 0x1p126f ? 0.25f : fabsf(b) < 0x1p-126f ? 0x1p24f : 1.0f;
  a *= scale, b *= scale;
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(b));
  const float rough = a * reciprocal, better = fmaf(fmaf(-b, rough, a), reciprocal, rough);
  // The correction would turn an infinity into NaN, and lose the sign of a zero.
  return fabsf(better) > 0.0f ? better : rough;
}

template <typename T>
struct Pair {
  T low, high;
};

// The values of two lanes whose numbers differ in one bit. Both get the same pair.
template <typename T>
EDGEKERN_DEVICE Pair<T> lane_pair(T x, int bit) {
  const T other = shuffle_xor(x, bit);
  const bool is_high = threadIdx.x & bit;
  return {where(is_high, other, x), where(is_high, x, other)};
}

// One element of a pair once it is sorted. NaN counts as the largest.
template <typename T>
EDGEKERN_DEVICE T in_order(T low, T high, bool wants_high, bool descending) {
  const bool falls = high < low || (high == high && low != low);
  return where((falls != descending) != wants_high, high, low);
}

// For printf's %f, %lld or %llu.
template <typename T>
EDGEKERN_DEVICE auto printed(Held<T> x) {
  using Whole = std::conditional_t<std::is_signed_v<Held<T>>, long long, unsigned long long>;
  return static_cast<std::conditional_t<std::is_floating_point_v<Held<T>>, double, Whole>>(x);
}

template <typename T>
EDGEKERN_DEVICE unsigned long long printed_bits(Held<T> x) {
  return bitcast<Bits<sizeof(Stored<T>)>>(narrow<T>(x));
}

}  // namespace edgekern::gpu
