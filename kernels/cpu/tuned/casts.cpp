#include "cpu/tuned/casts.h"

#include "cpu/tuned/prelude.h"
#include "tile/formats.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

using S = ScalarType;
using tile::BF16, tile::F16, tile::Stored;

template <typename From, typename To, int N>
EDGEKERN_INLINE void cast_lanes(const Stored<From>* from, Stored<To>* to) {
  const auto x = tile::widen<From>(Vec<Stored<From>, N>::load(from));
  if constexpr (std::is_same_v<To, bool>) {
    tile::narrow<To>(tile::is_nonzero(x)).store(to);
  } else if constexpr (std::is_same_v<From, bool>) {
    tile::convert<To>(x & 1).store(to);
  } else {
    tile::narrow<To>(tile::convert<tile::Held<To>>(x)).store(to);
  }
}

template <typename From, typename To>
bool cast_all(const void* source, ptrdiff_t count, void* target) {
  const auto* const from = static_cast<const Stored<From>*>(source);
  auto* const to = static_cast<Stored<To>*>(target);
  if (kLanes == 1 || count < kLanes) {
    for (ptrdiff_t i = 0; i < count; ++i) cast_lanes<From, To, 1>(from + i, to + i);
    return true;
  }
  // The last vector may overlap the one before it.
  const ptrdiff_t last = count - kLanes;
#ifndef EDGEKERN_FOR_SIZE
#pragma GCC unroll 2
#endif
  for (ptrdiff_t i = 0; i < last; i += kLanes) cast_lanes<From, To, kLanes>(from + i, to + i);
  cast_lanes<From, To, kLanes>(from + last, to + last);
  return true;
}

template <typename To>
bool widen_integers(S dtype, const void* from, ptrdiff_t count, void* to) {
  if (dtype == S::Int) return cast_all<int32_t, To>(from, count, to);
  if (dtype == S::Bool) return cast_all<bool, To>(from, count, to);
  if (dtype == S::Byte) return cast_all<uint8_t, To>(from, count, to);
  if (dtype == S::Char) return cast_all<int8_t, To>(from, count, to);
  return dtype == S::Short && cast_all<int16_t, To>(from, count, to);
}

}  // namespace

void widen_halves(bool is_bfloat, const void* from, ptrdiff_t count, float* to) {
  (is_bfloat ? cast_all<BF16, float> : cast_all<F16, float>)(from, count, to);
}

void narrow_to_halves(bool is_bfloat, const float* from, ptrdiff_t count, void* to) {
  (is_bfloat ? cast_all<float, BF16> : cast_all<float, F16>)(from, count, to);
}

void write_steps(double start, double step, int32_t first, ptrdiff_t count, float* to) {
  // Blocks of a known length, for which the compiler uses vectors.
  constexpr int32_t kBlock = 16;
  const auto at = [=](int32_t index) { return static_cast<float>(start + index * step); };
  for (; !kForSize && count >= kBlock; count -= kBlock, first += kBlock, to += kBlock) {
    for (int32_t i = 0; i < kBlock; ++i) to[i] = at(first + i);
  }
  for (int32_t i = 0; i < count; ++i) to[i] = at(first + i);
}

bool cast_line(S from_dtype, const void* from, ptrdiff_t count, S to_dtype, void* to) {
  if (kLanes == 1) return false;
  if (to_dtype == S::Int) return widen_integers<int32_t>(from_dtype, from, count, to);
  if (to_dtype == S::Float) {
    if (from_dtype == S::Half) return cast_all<F16, float>(from, count, to);
    if (from_dtype == S::BFloat16) return cast_all<BF16, float>(from, count, to);
    return widen_integers<float>(from_dtype, from, count, to);
  }
  if (from_dtype == S::Float) {
    if (to_dtype == S::Half) return cast_all<float, F16>(from, count, to);
    if (to_dtype == S::BFloat16) return cast_all<float, BF16>(from, count, to);
    return to_dtype == S::Bool && cast_all<float, bool>(from, count, to);
  }
  if (from_dtype != S::Int) return false;
  if (to_dtype == S::Bool) return cast_all<int32_t, bool>(from, count, to);
  if (to_dtype == S::Short) return cast_all<int32_t, int16_t>(from, count, to);
  return (to_dtype == S::Byte || to_dtype == S::Char) && cast_all<int32_t, int8_t>(from, count, to);
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
