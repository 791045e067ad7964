#include "cpu/convert.h"

#include <type_traits>

#include "cpu/basics.h"
#include "cpu/tuned/casts.h"

namespace edgekern::cpu {
namespace {

using S = ScalarType;

// A Bool in memory, where any byte but 0 is true.
enum class Flag : uint8_t {};

template <typename T>
constexpr bool kIsComplex = false;
template <typename T>
constexpr bool kIsComplex<Complex<T>> = true;
template <typename T>
constexpr bool kIs16BitFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

// Beyond its range, x86's conversion gives the least integer. C++ leaves that undefined.
template <typename To, typename From>
To truncate(From x) {
  if constexpr (std::is_same_v<To, uint64_t>) {
    if (x >= From{0x1p63} && x < From{0x1p64}) return static_cast<To>(x);
  }
  if constexpr (sizeof(To) < 4 || std::is_same_v<To, int32_t>) {
    const bool fits = (x > From{-0x1p31}) & (x < From{0x1p31});
    return static_cast<To>(static_cast<int32_t>(fits ? x : From{-0x1p31}));
  } else {
    const bool fits = x > From{-0x1p63} && x < From{0x1p63};
    return static_cast<To>(fits ? static_cast<int64_t>(x) : INT64_MIN);
  }
}

template <typename To, typename From>
__attribute__((always_inline)) inline To cast(From x) {
  if constexpr (std::is_same_v<From, Flag>) {
    return cast<To>(int32_t{x != Flag{}});
  } else if constexpr (kIs16BitFloat<From>) {
    return cast<To>(static_cast<float>(x));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return {cast<decltype(To::real)>(x.real), cast<decltype(To::imag)>(x.imag)};
  } else if constexpr (kIsComplex<From> && std::is_same_v<To, Flag>) {
    return static_cast<Flag>(x.real != 0 || x.imag != 0);
  } else if constexpr (kIsComplex<From>) {
    return cast<To>(x.real);
  } else if constexpr (kIsComplex<To>) {
    return {cast<decltype(To::real)>(x), 0.0f};
  } else if constexpr (std::is_same_v<To, Flag>) {
    return static_cast<Flag>(x != 0);
  } else if constexpr (kIs16BitFloat<To>) {
    return To(static_cast<float>(x));
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    return truncate<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

template <typename From, typename To>
void cast_run(const From* __restrict from, ptrdiff_t from_stride, To* __restrict to,
              ptrdiff_t to_stride, ptrdiff_t count) {
  if (from_stride == 1 && to_stride == 1) {
    if constexpr (kIs16BitFloat<From> && std::is_same_v<To, float>) {
      return EDGEKERN_TUNED(widen_halves)(std::is_same_v<From, BFloat16>, from, count, to);
    } else if constexpr (kIs16BitFloat<To> && std::is_same_v<From, float>) {
      return EDGEKERN_TUNED(narrow_to_halves)(std::is_same_v<To, BFloat16>, from, count, to);
    } else if constexpr (std::is_scalar_v<From> && std::is_scalar_v<To>) {
#ifndef __OPTIMIZE_SIZE__
      // At -O2, GCC uses vectors only for a loop whose length it knows.
      constexpr ptrdiff_t kBlock = 16;
      for (; count >= kBlock; count -= kBlock, from += kBlock, to += kBlock) {
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < kBlock; ++i) to[i] = cast<To>(from[i]);
      }
#endif
    }
  }
  for (ptrdiff_t i = 0; i < count; ++i) to[i * to_stride] = cast<To>(from[i * from_stride]);
}

// Calls visit(T*), with the type of the dtype's elements.
template <typename Visit>
void with_elements(S dtype, const void* address, const Visit& visit) {
  void* const data = const_cast<void*>(address);
  // clang-format off
  switch (dtype) {
    case S::Bool: return visit(static_cast<Flag*>(data));
    case S::Byte: return visit(static_cast<uint8_t*>(data));
    case S::Char: return visit(static_cast<int8_t*>(data));
    case S::Short: return visit(static_cast<int16_t*>(data));
    case S::Int: return visit(static_cast<int32_t*>(data));
    case S::Long: return visit(static_cast<int64_t*>(data));
    case S::UInt16: return visit(static_cast<uint16_t*>(data));
    case S::UInt32: return visit(static_cast<uint32_t*>(data));
    case S::UInt64: return visit(static_cast<uint64_t*>(data));
    case S::Half: return visit(static_cast<Half*>(data));
    case S::BFloat16: return visit(static_cast<BFloat16*>(data));
    case S::Float: return visit(static_cast<float*>(data));
    case S::Double: return visit(static_cast<double*>(data));
    case S::ComplexHalf: return visit(static_cast<Complex<Half>*>(data));
    case S::ComplexFloat: return visit(static_cast<Complex<float>*>(data));
    case S::ComplexDouble: return visit(static_cast<Complex<double>*>(data));
    default: EDGEKERN_ASSERT(is_number(dtype));
  }
  // clang-format on
}

template <typename T>
void convert_through(S from_dtype, const void* from, ptrdiff_t from_stride, S to_dtype, void* to,
                     ptrdiff_t to_stride, ptrdiff_t count) {
  constexpr ptrdiff_t kChunk = 512 / sizeof(T);
  T buffer[kChunk];
  const ptrdiff_t from_step = from_stride * static_cast<ptrdiff_t>(element_size(from_dtype));
  const ptrdiff_t to_step = to_stride * static_cast<ptrdiff_t>(element_size(to_dtype));
  for (ptrdiff_t done = 0; done < count; done += kChunk) {
    const ptrdiff_t some = lesser(kChunk, count - done);
    read_run(from_dtype, static_cast<const char*>(from) + done * from_step, from_stride, some,
             buffer);
    write_run(to_dtype, static_cast<char*>(to) + done * to_step, to_stride, some, buffer);
  }
}

// A compute type that converts to `to` as `from` itself would.
S dtype_between(S from, S to) {
  if (is_complex(from)) return S::ComplexDouble;
  if (is_integer_or_bool(from) && is_integer_or_bool(to)) return S::Long;
  if (is_integer_or_bool(from)) return compute_dtype(real_dtype(to));
  return compute_dtype(from);
}

}  // namespace

#define EDGEKERN_DEFINE(T)                                                                   \
  void read_run(S dtype, const void* from, ptrdiff_t stride, ptrdiff_t count, T* to) {       \
    with_elements(dtype, from, [=](auto* typed) { cast_run(typed, stride, to, 1, count); }); \
  }                                                                                          \
  void write_run(S dtype, void* to, ptrdiff_t stride, ptrdiff_t count, const T* from) {      \
    with_elements(dtype, to, [=](auto* typed) { cast_run(from, 1, typed, stride, count); }); \
  }
EDGEKERN_DEFINE(float)
EDGEKERN_DEFINE(double)
EDGEKERN_DEFINE(int64_t)
EDGEKERN_DEFINE(Complex<double>)
#undef EDGEKERN_DEFINE

void convert_run(S from_dtype, const void* from, ptrdiff_t from_stride, S to_dtype, void* to,
                 ptrdiff_t to_stride, ptrdiff_t count) {
  const bool is_contiguous = from_stride == 1 && to_stride == 1;
  if (is_contiguous && EDGEKERN_TUNED(cast_line)(from_dtype, from, count, to_dtype, to)) return;
  const S between = dtype_between(from_dtype, to_dtype);
  const auto through = [&](auto* none) {
    using T = std::remove_pointer_t<decltype(none)>;
    if (from_dtype == between && from_stride == 1) {
      write_run(to_dtype, to, to_stride, count, static_cast<const T*>(from));
    } else if (to_dtype == between && to_stride == 1) {
      read_run(from_dtype, from, from_stride, count, static_cast<T*>(to));
    } else {
      convert_through<T>(from_dtype, from, from_stride, to_dtype, to, to_stride, count);
    }
  };
  if (between == S::Float) return through(static_cast<float*>(nullptr));
  if (between == S::Double) return through(static_cast<double*>(nullptr));
  if (between == S::Long) return through(static_cast<int64_t*>(nullptr));
  through(static_cast<Complex<double>*>(nullptr));
}

void write_scalar(S dtype, void* to, const Scalar& value) {
  if (value.isFloatingPoint()) {
    const auto real = value.to<double>();
    return write_run(dtype, to, 1, 1, &real);
  }
  const auto integer = value.to<int64_t>();
  write_run(dtype, to, 1, 1, &integer);
}

}  // namespace edgekern::cpu
