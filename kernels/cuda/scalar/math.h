// Elementary functions of floats and doubles, with the accuracy of CUDA's math library.
#pragma once

#include "cuda/scalar/arithmetic.h"

namespace edgekern::gpu::math {

#define EDGEKERN_DEFINE(name)                 \
  template <typename T, typename... More>     \
  EDGEKERN_DEVICE T name(T x, More... more) { \
    if constexpr (std::is_same_v<T, float>) { \
      return ::name##f(x, more...);           \
    } else {                                  \
      return ::name(x, more...);              \
    }                                         \
  }
EDGEKERN_DEFINE(acos)
EDGEKERN_DEFINE(acosh)
EDGEKERN_DEFINE(asin)
EDGEKERN_DEFINE(asinh)
EDGEKERN_DEFINE(atan)
EDGEKERN_DEFINE(atan2)
EDGEKERN_DEFINE(atanh)
EDGEKERN_DEFINE(cbrt)
EDGEKERN_DEFINE(ceil)
EDGEKERN_DEFINE(copysign)
EDGEKERN_DEFINE(cos)
EDGEKERN_DEFINE(cosh)
EDGEKERN_DEFINE(erf)
EDGEKERN_DEFINE(erfc)
EDGEKERN_DEFINE(exp)
EDGEKERN_DEFINE(exp2)
EDGEKERN_DEFINE(expm1)
EDGEKERN_DEFINE(floor)
EDGEKERN_DEFINE(fma)
EDGEKERN_DEFINE(fmod)
EDGEKERN_DEFINE(hypot)
EDGEKERN_DEFINE(lgamma)
EDGEKERN_DEFINE(log)
EDGEKERN_DEFINE(log10)
EDGEKERN_DEFINE(log1p)
EDGEKERN_DEFINE(log2)
EDGEKERN_DEFINE(pow)
EDGEKERN_DEFINE(rint)
EDGEKERN_DEFINE(round)
EDGEKERN_DEFINE(rsqrt)
EDGEKERN_DEFINE(sin)
EDGEKERN_DEFINE(sinh)
EDGEKERN_DEFINE(sqrt)
EDGEKERN_DEFINE(tan)
EDGEKERN_DEFINE(tanh)
EDGEKERN_DEFINE(trunc)
#undef EDGEKERN_DEFINE

}  // namespace edgekern::gpu::math
