#include "cpu/movement/movers.h"

#include "cpu/dtypes.h"
#include "cpu/strided_copy.h"
#include "cpu/tuned/rows.h"

namespace edgekern::cpu {
namespace {

template <ptrdiff_t Bytes>
void assign(const char* from, char* to, const Places& places, const Loop& line) {
  const auto [sources, targets, count] = places;
  if (line.size > 1) {
    const ptrdiff_t bytes = line.size * Bytes;
    if (line.from_stride == 1 && line.to_stride == 1 && is_short_row(bytes)) {
      return EDGEKERN_TUNED(copy_listed_rows)(from, to, {sources, targets, count, Bytes, bytes});
    }
    for (ptrdiff_t i = 0; i < count; ++i) {
      copy_line(from + sources[i] * Bytes, to + targets[i] * Bytes, Bytes, line);
    }
    return;
  }
#pragma GCC unroll 4
  for (ptrdiff_t i = 0; i < count; ++i) {
    __builtin_memcpy(to + targets[i] * Bytes, from + sources[i] * Bytes, Bytes);
  }
}

struct Flag {
  uint8_t byte;
};

template <typename T>
T sum(T a, T b) {
  return static_cast<T>(a + b);
}

Flag sum(Flag a, Flag b) { return {(a.byte | b.byte) != 0}; }

template <typename T>
Complex<T> sum(Complex<T> a, Complex<T> b) {
  return {sum(a.real, b.real), sum(a.imag, b.imag)};
}

template <typename T>
void add(const char* from, char* to, const Places& places, const Loop& line) {
  const auto [size, from_stride, to_stride] = line;
  for (ptrdiff_t i = 0; i < places.count; ++i) {
    const T* const in = reinterpret_cast<const T*>(from) + places.from[i];
    T* const out = reinterpret_cast<T*>(to) + places.to[i];
    for (ptrdiff_t j = 0; j < size; ++j) {
      out[j * to_stride] = sum(out[j * to_stride], in[j * from_stride]);
    }
  }
}

}  // namespace

Mover* assigning_mover(ScalarType dtype) {
  switch (element_size(dtype)) {
    case 1: return assign<1>;
    case 2: return assign<2>;
    case 4: return assign<4>;
    case 8: return assign<8>;
    default: return assign<16>;
  }
}

// Integers add as unsigned ones, which wrap.
Mover* adding_mover(ScalarType dtype) {
  using S = ScalarType;
  switch (dtype) {
    case S::Bool: return add<Flag>;
    case S::Byte:
    case S::Char: return add<uint8_t>;
    case S::Short:
    case S::UInt16: return add<uint16_t>;
    case S::Int:
    case S::UInt32: return add<uint32_t>;
    case S::Long:
    case S::UInt64: return add<uint64_t>;
    case S::Half: return add<Half>;
    case S::BFloat16: return add<BFloat16>;
    case S::Float: return add<float>;
    case S::Double: return add<double>;
    case S::ComplexHalf: return add<Complex<Half>>;
    case S::ComplexFloat: return add<Complex<float>>;
    case S::ComplexDouble: return add<Complex<double>>;
    default: return nullptr;
  }
}

}  // namespace edgekern::cpu
