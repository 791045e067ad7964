// The IR's elementwise operations on the device. Integers wrap and nothing traps.
#pragma once

#include <cstdint>
#include <type_traits>

#define EDGEKERN_DEVICE __device__ __forceinline__

namespace edgekern::gpu {

using Address = uintptr_t;
using Bool = bool;

inline constexpr Bool kTrue = true, kFalse = false;

template <int kBytes>
using Bits = std::conditional_t<
    kBytes == 1, uint8_t,
    std::conditional_t<kBytes == 2, uint16_t, std::conditional_t<kBytes == 4, uint32_t, uint64_t>>>;

// Unsigned, so that it wraps, and at least as wide as int, so that it stays unsigned.
template <typename T>
using Wrapping = Bits<sizeof(T) < 4 ? 4 : sizeof(T)>;

template <typename To, typename T>
EDGEKERN_DEVICE To convert(T x) {
  return static_cast<To>(x);
}

template <typename To, typename T>
EDGEKERN_DEVICE To bitcast(T x) {
  static_assert(sizeof(To) == sizeof(T));
  To result;
  memcpy(&result, &x, sizeof x);
  return result;
}

#define EDGEKERN_DEFINE(name, op)       \
  template <typename T>                 \
  EDGEKERN_DEVICE Bool name(T a, T b) { \
    return a op b;                      \
  }
EDGEKERN_DEFINE(eq, ==)
EDGEKERN_DEFINE(ne, !=)
EDGEKERN_DEFINE(lt, <)
EDGEKERN_DEFINE(le, <=)
EDGEKERN_DEFINE(gt, >)
EDGEKERN_DEFINE(ge, >=)
#undef EDGEKERN_DEFINE

template <typename T>
EDGEKERN_DEVICE Bool is_nonzero(T x) {
  return x != T{};
}

template <typename T>
EDGEKERN_DEVICE T where(Bool condition, T yes, T no) {
  return condition ? yes : no;
}

#define EDGEKERN_DEFINE(name, op)                                                      \
  template <typename T>                                                                \
  EDGEKERN_DEVICE T name(T a, T b) {                                                   \
    return static_cast<T>(static_cast<Wrapping<T>>(a) op static_cast<Wrapping<T>>(b)); \
  }
EDGEKERN_DEFINE(add, +)
EDGEKERN_DEFINE(sub, -)
EDGEKERN_DEFINE(mul, *)
EDGEKERN_DEFINE(bit_and, &)
EDGEKERN_DEFINE(bit_or, |)
EDGEKERN_DEFINE(bit_xor, ^)
#undef EDGEKERN_DEFINE

template <typename T>
EDGEKERN_DEVICE T bit_not(T x) {
  return static_cast<T>(~x);
}
EDGEKERN_DEVICE Bool bit_not(Bool x) { return !x; }

template <typename T>
EDGEKERN_DEVICE T negate(T x) {
  if constexpr (std::is_integral_v<T>) {
    return sub(T{}, x);
  } else {
    return -x;
  }
}

// A bool as 0 or 1. It has this name since the CPU's bools are 0 or -1.
EDGEKERN_DEVICE int32_t negate(Bool x) { return x; }

// No division traps on a GPU.
template <typename T>
EDGEKERN_DEVICE T quotient(T a, T b) {
  return static_cast<T>(a / b);
}

template <typename T>
EDGEKERN_DEVICE T modulo(T a, T b) {
  return static_cast<T>(a % b);
}

template <typename T>
EDGEKERN_DEVICE T shift_left(T x, T count) {
  return static_cast<T>(static_cast<Wrapping<T>>(x) << (count & (8 * sizeof(T) - 1)));
}

template <typename T>
EDGEKERN_DEVICE T shift_right(T x, T count) {
  return static_cast<T>(x >> (count & (8 * sizeof(T) - 1)));
}

EDGEKERN_DEVICE uint32_t mul_high(uint32_t a, uint32_t b) { return __umulhi(a, b); }
EDGEKERN_DEVICE uint64_t mul_high(uint64_t a, uint64_t b) { return __umul64hi(a, b); }

template <typename T>
EDGEKERN_DEVICE T absolute(T x) {
  if constexpr (std::is_unsigned_v<T>) {
    return x;
  } else {
    return x < 0 ? negate(x) : x;
  }
}
EDGEKERN_DEVICE float absolute(float x) { return fabsf(x); }
EDGEKERN_DEVICE double absolute(double x) { return fabs(x); }

#define EDGEKERN_DEFINE(name, pick, op)                                     \
  template <typename T>                                                     \
  EDGEKERN_DEVICE T name(T a, T b) {                                        \
    return a op b ? a : b;                                                  \
  }                                                                         \
  EDGEKERN_DEVICE float name(float a, float b) { return f##pick##f(a, b); } \
  EDGEKERN_DEVICE double name(double a, double b) { return f##pick(a, b); } \
  template <typename T>                                                     \
  EDGEKERN_DEVICE T name##_nan(T a, T b) {                                  \
    return a != a || b != b ? a + b : name(a, b);                           \
  }
EDGEKERN_DEFINE(minimum, min, <)
EDGEKERN_DEFINE(maximum, max, >)
#undef EDGEKERN_DEFINE

}  // namespace edgekern::gpu
