// Elementary functions of floats and doubles, for any number of lanes.
//
// Those in `floats` are vector code, with the error bounds that docs/compiler.md states. The rest,
// and all doubles, call the C library for each lane.
#pragma once

#include "tile/transcendentals.h"

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {
namespace floats {

// A whole register that repeats x, and the first N lanes of one. Short rows and scalars thus get
// the same results as long rows.
template <int N>
EDGEKERN_INLINE Floats fill_up(Vec<float, N> x) {
  if constexpr (N == simd::kLanes) {
    return x;
  } else if constexpr (N == 1) {
    return x.raw;
  } else {
    return from_lanes<float, simd::kLanes>([&](int lane) { return x[lane % N]; });
  }
}

template <int N>
EDGEKERN_INLINE Vec<float, N> cut_down(Floats x) {
  if constexpr (N == simd::kLanes) {
    return x;
  } else {
    return from_lanes<float, N>([&](int lane) { return x[lane]; });
  }
}

}  // namespace floats

namespace math {

#define EDGEKERN_EACH_LANE(name)                          \
  from_lanes<T, N>([&](int lane) {                        \
    if constexpr (std::is_same_v<T, float>) {             \
      return __builtin_##name##f(x[lane], more[lane]...); \
    } else {                                              \
      return __builtin_##name(x[lane], more[lane]...);    \
    }                                                     \
  })

#define EDGEKERN_FROM_LIBRARY(name)                           \
  template <typename T, int N, typename... More>              \
  EDGEKERN_INLINE Vec<T, N> name(Vec<T, N> x, More... more) { \
    return EDGEKERN_EACH_LANE(name);                          \
  }                                                           \
  EDGEKERN_SCALAR_FORM(name)

#define EDGEKERN_VECTORISED(name)                                                             \
  template <typename T, int N, typename... More>                                              \
  EDGEKERN_INLINE Vec<T, N> name(Vec<T, N> x, More... more) {                                 \
    if constexpr (std::is_same_v<T, float>) {                                                 \
      return floats::cut_down<N>(floats::name(floats::fill_up(x), floats::fill_up(more)...)); \
    } else {                                                                                  \
      return EDGEKERN_EACH_LANE(name);                                                        \
    }                                                                                         \
  }                                                                                           \
  EDGEKERN_SCALAR_FORM(name)

EDGEKERN_VECTORISED(ceil)
EDGEKERN_VECTORISED(copysign)
EDGEKERN_VECTORISED(erf)
EDGEKERN_VECTORISED(exp)
EDGEKERN_VECTORISED(exp2)
EDGEKERN_VECTORISED(floor)
EDGEKERN_VECTORISED(fma)
EDGEKERN_VECTORISED(log)
EDGEKERN_VECTORISED(log2)
EDGEKERN_VECTORISED(rint)
EDGEKERN_VECTORISED(sqrt)
EDGEKERN_VECTORISED(tanh)
EDGEKERN_VECTORISED(trunc)

// These need a fused multiply-add, and only pay with several lanes.
#if EDGEKERN_SIMD_LANES > 1
#define EDGEKERN_WITH_VECTORS EDGEKERN_VECTORISED
#else
#define EDGEKERN_WITH_VECTORS EDGEKERN_FROM_LIBRARY
#endif
EDGEKERN_WITH_VECTORS(acos)
EDGEKERN_WITH_VECTORS(acosh)
EDGEKERN_WITH_VECTORS(asin)
EDGEKERN_WITH_VECTORS(asinh)
EDGEKERN_WITH_VECTORS(atan)
EDGEKERN_WITH_VECTORS(atan2)
EDGEKERN_WITH_VECTORS(atanh)
EDGEKERN_WITH_VECTORS(cos)
EDGEKERN_WITH_VECTORS(cosh)
EDGEKERN_WITH_VECTORS(expm1)
EDGEKERN_WITH_VECTORS(fmod)
EDGEKERN_WITH_VECTORS(log10)
EDGEKERN_WITH_VECTORS(log1p)
EDGEKERN_WITH_VECTORS(pow)
EDGEKERN_WITH_VECTORS(sin)
EDGEKERN_WITH_VECTORS(sinh)
EDGEKERN_WITH_VECTORS(tan)

EDGEKERN_FROM_LIBRARY(cbrt)
EDGEKERN_FROM_LIBRARY(erfc)
EDGEKERN_FROM_LIBRARY(hypot)
EDGEKERN_FROM_LIBRARY(lgamma)
EDGEKERN_FROM_LIBRARY(round)

#undef EDGEKERN_EACH_LANE
#undef EDGEKERN_FROM_LIBRARY
#undef EDGEKERN_VECTORISED
#undef EDGEKERN_WITH_VECTORS

template <typename T, int N>
EDGEKERN_INLINE Vec<T, N> rsqrt(Vec<T, N> x) {
  return T{1} / sqrt(x);
}
EDGEKERN_SCALAR_FORM(rsqrt)

}  // namespace math
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
