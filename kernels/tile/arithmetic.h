// The IR's elementwise operations on lanes of any type, and on plain scalars.
//
// Integers wrap and nothing traps. A bool is an int32_t with all bits set or none.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "simd/vec.h"
#include "tile/widths.h"

// Gives an operation on Vecs a form for plain numbers.
#define EDGEKERN_SCALAR_FORM(name)                                                      \
  template <typename... T, std::enable_if_t<(std::is_arithmetic_v<T> && ...), int> = 0> \
  EDGEKERN_INLINE auto name(T... values) {                                              \
    return name(Vec<T, 1>(values)...).raw;                                              \
  }

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {

using simd::Vec;
using Bool = int32_t;
template <int N>
using Bools = Vec<Bool, N>;

inline constexpr Bool kTrue = -1, kFalse = 0;

template <typename T>
using SignedLike =
    std::conditional_t<sizeof(T) == 1, int8_t,
                       std::conditional_t<sizeof(T) == 2, int16_t,
                                          std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>>;

template <int N, typename T>
EDGEKERN_INLINE Vec<T, N> splat(T value) {
  return value;
}

// Builds a Vec from function(lane), for what has no vector instruction.
template <typename T, int N, typename Function>
EDGEKERN_INLINE Vec<T, N> from_lanes(const Function& function) {
  T lanes[N];
  for (int lane = 0; lane < N; ++lane) lanes[lane] = function(lane);
  return Vec<T, N>::load(lanes);
}

template <typename To, typename T, int N>
EDGEKERN_INLINE Vec<To, N> convert(Vec<T, N> x) {
#if (defined(EDGEKERN_SIMD_AVX512) && defined(__AVX512F__)) || defined(EDGEKERN_SIMD_AVX2)
  // Every comparison and choice of 64-bit lanes takes these steps, and GCC takes them in halves.
  if constexpr (N == 4 && std::is_same_v<T, int32_t> && std::is_same_v<To, int64_t>) {
    return Vec<To, N>::from_raw((typename Vec<To, N>::Raw)_mm256_cvtepi32_epi64((__m128i)x.raw));
  } else if constexpr (N == 4 && std::is_integral_v<T> && sizeof(T) == 8 &&
                       std::is_same_v<To, int32_t>) {
    const __m256i low =
        _mm256_permutevar8x32_epi32((__m256i)x.raw, _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0));
    return Vec<To, N>::from_raw((typename Vec<To, N>::Raw)_mm256_castsi256_si128(low));
  }
#elif defined(EDGEKERN_SIMD_HELIUM)
  if constexpr (N == 4 && std::is_same_v<T, int32_t> && std::is_same_v<To, float>) {
    return Vec<To, N>::from_raw(vcvtq_f32_s32((int32x4_t)x.raw));
  } else if constexpr (N == 4 && std::is_same_v<T, float> && std::is_same_v<To, int32_t>) {
    return Vec<To, N>::from_raw((typename Vec<To, N>::Raw)vcvtq_s32_f32(x.raw));
  }
#endif
  constexpr bool kHasHelp = widths::kHasInstructions && N >= 4 && N <= simd::kLanes;
  if constexpr (N == 1) {
    return static_cast<To>(x.raw);
  } else if constexpr (kHasHelp && sizeof(T) < 4 && sizeof(To) >= 4) {
    return convert<To>(widths::extend(x));
  } else if constexpr (kHasHelp && std::is_integral_v<T> && sizeof(T) == 4 && sizeof(To) < 4) {
    return widths::shorten<To>(convert<int32_t>(x));
  } else {
    return Vec<To, N>::from_raw(__builtin_convertvector(x.raw, typename Vec<To, N>::Raw));
  }
}

template <typename To, typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
EDGEKERN_INLINE To convert(T x) {
  return static_cast<To>(x);
}

template <typename To, typename T, int N>
EDGEKERN_INLINE Vec<To, N> bitcast(Vec<T, N> x) {
  return x.template as<To>();
}

template <typename To, typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
EDGEKERN_INLINE To bitcast(T x) {
  return bitcast<To>(Vec<T, 1>(x)).raw;
}

#define EDGEKERN_DEFINE(name, op)                                                   \
  template <typename T, int N>                                                      \
  EDGEKERN_INLINE Bools<N> name(Vec<T, N> a, Vec<T, N> b) {                         \
    if constexpr (N == 1) {                                                         \
      return a.raw op b.raw ? kTrue : kFalse;                                       \
    } else if constexpr (sizeof(T) == 4) {                                          \
      return a op b;                                                                \
    } else if constexpr (sizeof(T) == 1) {                                          \
      return name(convert<int32_t>(a), convert<int32_t>(b));                        \
    } else {                                                                        \
      using Signs = Vec<SignedLike<T>, N>;                                          \
      return convert<Bool>(Signs::from_raw((typename Signs::Raw)(a.raw op b.raw))); \
    }                                                                               \
  }                                                                                 \
  EDGEKERN_SCALAR_FORM(name)
EDGEKERN_DEFINE(eq, ==)
EDGEKERN_DEFINE(ne, !=)
EDGEKERN_DEFINE(lt, <)
EDGEKERN_DEFINE(le, <=)
EDGEKERN_DEFINE(gt, >)
EDGEKERN_DEFINE(ge, >=)
#undef EDGEKERN_DEFINE

template <typename T, int N>
EDGEKERN_INLINE Bools<N> is_nonzero(Vec<T, N> x) {
  return ne(x, splat<N>(T{}));
}
EDGEKERN_SCALAR_FORM(is_nonzero)

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> where(Bools<N> condition, Vec<T, N> yes, Vec<T, N> no) {
  const auto signs = convert<SignedLike<T>>(condition);
  return Vec<T, N>::from_raw(simd::native::if_negative(signs.raw, yes.raw, no.raw));
}
EDGEKERN_SCALAR_FORM(where)

// Unsigned, so that it wraps, and for a scalar at least as wide as int, so that it stays unsigned.
template <typename T, int N>
using Wrapping = std::make_unsigned_t<std::conditional_t<N == 1 && (sizeof(T) < 4), int32_t, T>>;

#define EDGEKERN_DEFINE(name, op)                                                \
  template <typename T, int N>                                                   \
  EDGEKERN_INLINE Vec<T, N> name(Vec<T, N> a, Vec<T, N> b) {                     \
    return convert<T>(convert<Wrapping<T, N>>(a) op convert<Wrapping<T, N>>(b)); \
  }                                                                              \
  EDGEKERN_SCALAR_FORM(name)
EDGEKERN_DEFINE(add, +)
EDGEKERN_DEFINE(sub, -)
EDGEKERN_DEFINE(mul, *)
EDGEKERN_DEFINE(bit_and, &)
EDGEKERN_DEFINE(bit_or, |)
EDGEKERN_DEFINE(bit_xor, ^)
#undef EDGEKERN_DEFINE

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> bit_not(Vec<T, N> x) {
  return bit_xor(x, splat<N>(static_cast<T>(-1)));
}
EDGEKERN_SCALAR_FORM(bit_not)

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> negate(Vec<T, N> x) {
  if constexpr (std::is_integral_v<T>) {
    return sub(splat<N>(T{}), x);
  } else {
    return -x;
  }
}
EDGEKERN_SCALAR_FORM(negate)

// A divisor that cannot trap: 1 in place of 0, and of the -1 that would overflow.
template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> safe_divisor(Vec<T, N> a, Vec<T, N> b) {
  Bools<N> traps = eq(b, splat<N>(T{}));
  if constexpr (std::is_signed_v<T>) {
    constexpr T kLowest = std::numeric_limits<T>::min();
    traps = traps | (eq(a, splat<N>(kLowest)) & eq(b, splat<N>(T{-1})));
  }
  return where(traps, splat<N>(T{1}), b);
}

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> quotient(Vec<T, N> a, Vec<T, N> b) {
  if constexpr (N == 1) {
    return a / safe_divisor(a, b);
  } else if constexpr (sizeof(T) < 4 || std::is_same_v<T, int32_t>) {
    // No processor divides vectors of integers, but doubles give these quotients exactly.
    return convert<T>(convert<int32_t>(convert<double>(a) / convert<double>(safe_divisor(a, b))));
  } else {
    return from_lanes<T, N>(
        [&](int lane) { return quotient(splat<1>(a[lane]), splat<1>(b[lane])).raw; });
  }
}
EDGEKERN_SCALAR_FORM(quotient)

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> modulo(Vec<T, N> a, Vec<T, N> b) {
  return sub(a, mul(quotient(a, b), b));
}
EDGEKERN_SCALAR_FORM(modulo)

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> shift_left(Vec<T, N> x, Vec<T, N> count) {
  using U = Wrapping<T, N>;
  const Vec<U, N> bits = convert<U>(count) & U{8 * sizeof(T) - 1};
  return convert<T>(Vec<U, N>::from_raw(convert<U>(x).raw << bits.raw));
}
EDGEKERN_SCALAR_FORM(shift_left)

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> shift_right(Vec<T, N> x, Vec<T, N> count) {
  return Vec<T, N>::from_raw(x.raw >> (count & T{8 * sizeof(T) - 1}).raw);
}
EDGEKERN_SCALAR_FORM(shift_right)

// The upper half of an unsigned product, from the products of the operands' halves.
template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> mul_high(Vec<T, N> a, Vec<T, N> b) {
  using U = std::make_unsigned_t<T>;
  constexpr int kHalf = 4 * sizeof(T);
  const Vec<U, N> x = convert<U>(a), y = convert<U>(b), low = (U{1} << kHalf) - 1;
  const Vec<U, N> middle = (x >> kHalf) * (y & low) + ((x & low) * (y & low) >> kHalf);
  const Vec<U, N> carry = (x & low) * (y >> kHalf) + (middle & low);
  return convert<T>((x >> kHalf) * (y >> kHalf) + (middle >> kHalf) + (carry >> kHalf));
}
EDGEKERN_SCALAR_FORM(mul_high)

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> absolute(Vec<T, N> x) {
  if constexpr (std::is_unsigned_v<T>) {
    return x;
  } else if constexpr (std::is_integral_v<T>) {
    return where(lt(x, splat<N>(T{})), negate(x), x);
  } else {
    constexpr auto kAllButSign = std::numeric_limits<SignedLike<T>>::max();
    return bitcast<T>(bitcast<SignedLike<T>>(x) & kAllButSign);
  }
}
EDGEKERN_SCALAR_FORM(absolute)

// `pick` gives its second operand if either is NaN, as the processors' instructions do.
#define EDGEKERN_DEFINE(name, pick, op)                                  \
  template <typename T, int N>                                           \
  EDGEKERN_INLINE Vec<T, N> name##_or_second(Vec<T, N> a, Vec<T, N> b) { \
    if constexpr (std::is_same_v<Vec<T, N>, simd::Floats>) {             \
      return simd::pick(a, b);                                           \
    } else {                                                             \
      return Vec<T, N>::from_raw(a.raw op b.raw ? a.raw : b.raw);        \
    }                                                                    \
  }                                                                      \
  template <typename T, int N>                                           \
  EDGEKERN_INLINE Vec<T, N> name(Vec<T, N> a, Vec<T, N> b) {             \
    return where(ne(b, b), a, name##_or_second(a, b));                   \
  }                                                                      \
  template <typename T, int N>                                           \
  EDGEKERN_INLINE Vec<T, N> name##_nan(Vec<T, N> a, Vec<T, N> b) {       \
    return where(ne(b, b), b, name##_or_second(b, a));                   \
  }                                                                      \
  EDGEKERN_SCALAR_FORM(name)                                             \
  EDGEKERN_SCALAR_FORM(name##_nan)
EDGEKERN_DEFINE(minimum, min, <)
EDGEKERN_DEFINE(maximum, max, >)
#undef EDGEKERN_DEFINE

// Folds the lanes into one, half against half.
template <typename T, int N, typename Combine>
EDGEKERN_INLINE T fold_lanes(Vec<T, N> lanes, const Combine& combine) {
  return simd::reduce(lanes, combine);
}

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
