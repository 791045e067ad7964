// The compiler's own vectors, and the comparisons and choices that Vec makes on them.
#pragma once

#include <cstdint>

#include "simd/target.h"

namespace edgekern::simd {
inline namespace EDGEKERN_SIMD_ISA {

template <typename T, int N>
struct Register {
  typedef T Type __attribute__((vector_size(sizeof(T) * N)));
};

template <typename T>
struct Register<T, 1> {
  using Type = T;
};

namespace native {

#define EDGEKERN_DEFINE(name, op)           \
  template <typename Raw>                   \
  EDGEKERN_INLINE auto name(Raw a, Raw b) { \
    return a op b;                          \
  }
EDGEKERN_DEFINE(equal, ==)
EDGEKERN_DEFINE(unequal, !=)
EDGEKERN_DEFINE(less, <)
EDGEKERN_DEFINE(greater, >)
EDGEKERN_DEFINE(at_most, <=)
EDGEKERN_DEFINE(at_least, >=)
#undef EDGEKERN_DEFINE

template <typename Signs, typename Raw>
EDGEKERN_INLINE Raw if_negative(Signs signs, Raw yes, Raw no) {
  return signs < 0 ? yes : no;
}

// These two give `b` when either is NaN.
template <typename Raw>
EDGEKERN_INLINE Raw max(Raw a, Raw b) {
  return a > b ? a : b;
}

template <typename Raw>
EDGEKERN_INLINE Raw min(Raw a, Raw b) {
  return a < b ? a : b;
}

#if defined(EDGEKERN_SIMD_HELIUM) && !defined(__clang__)

// GCC compares floats one at a time, and 12.2 gets the bits of a constant predicate wrong. So
// predicates stay inside assembly. Helium's "less" and "at most" hold for NaN, and go unused.
using Floats = Register<float, 4>::Type;
using Ints = Register<int32_t, 4>::Type;
using Words = Register<uint32_t, 4>::Type;

#define EDGEKERN_COMPARE(name, Raw, test)                     \
  EDGEKERN_INLINE Ints name(Raw a, Raw b) {                   \
    Ints mask;                                                \
    asm("vmov.i32 %q0, #0\n vpt." test "\n vmvnt.i32 %q0, #0" \
        : "=&w"(mask)                                         \
        : "w"(a), "w"(b)                                      \
        : "p0");                                              \
    return mask;                                              \
  }
#define EDGEKERN_DEFINE(Raw, same, above, not_below)             \
  EDGEKERN_COMPARE(equal, Raw, same " eq, %q1, %q2")             \
  EDGEKERN_COMPARE(unequal, Raw, same " ne, %q1, %q2")           \
  EDGEKERN_COMPARE(less, Raw, above ", %q2, %q1")                \
  EDGEKERN_COMPARE(greater, Raw, above ", %q1, %q2")             \
  EDGEKERN_COMPARE(at_most, Raw, not_below ", %q2, %q1")         \
  EDGEKERN_COMPARE(at_least, Raw, not_below ", %q1, %q2")        \
  EDGEKERN_INLINE Raw if_negative(Ints signs, Raw yes, Raw no) { \
    Raw chosen;                                                  \
    asm("vcmp.s32 lt, %q1, zr\n vpsel %q0, %q2, %q3"             \
        : "=w"(chosen)                                           \
        : "w"(signs), "w"(yes), "w"(no)                          \
        : "p0");                                                 \
    return chosen;                                               \
  }
EDGEKERN_DEFINE(Floats, "f32", "f32 gt", "f32 ge")
EDGEKERN_DEFINE(Ints, "i32", "s32 gt", "s32 ge")
EDGEKERN_DEFINE(Words, "i32", "u32 hi", "u32 cs")
#undef EDGEKERN_DEFINE
#undef EDGEKERN_COMPARE

#define EDGEKERN_DEFINE(name, operands)                                                            \
  EDGEKERN_INLINE Floats name(Floats a, Floats b) {                                                \
    Floats chosen;                                                                                 \
    asm("vcmp.f32 gt, " operands "\n vpsel %q0, %q1, %q2" : "=w"(chosen) : "w"(a), "w"(b) : "p0"); \
    return chosen;                                                                                 \
  }
EDGEKERN_DEFINE(max, "%q1, %q2")
EDGEKERN_DEFINE(min, "%q2, %q1")
#undef EDGEKERN_DEFINE

#endif

}  // namespace native
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::simd
