#include "cpu/tuned/halves.h"

#include "cpu/tuned/prelude.h"
#include "tile/formats.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

template <typename From, typename To, typename Convert>
EDGEKERN_INLINE void convert_line(const From* from, ptrdiff_t count, To* to,
                                  const Convert& convert) {
  if (count < kLanes) {
    for (ptrdiff_t i = 0; i < count; ++i) to[i] = convert(from[i]);
    return;
  }
  // The last vector may overlap the one before it.
  const ptrdiff_t last = count - kLanes;
  for (ptrdiff_t i = 0; i < last; i += kLanes) convert(Vec<From>::load(from + i)).store(to + i);
  convert(Vec<From>::load(from + last)).store(to + last);
}

template <typename Format>
void widen_line(const uint16_t* from, ptrdiff_t count, float* to) {
  convert_line(from, count, to,
               [](auto x) EDGEKERN_INLINE_LAMBDA { return tile::widen<Format>(x); });
}

template <typename Format>
void narrow_line(const float* from, ptrdiff_t count, uint16_t* to) {
  convert_line(from, count, to,
               [](auto x) EDGEKERN_INLINE_LAMBDA { return tile::narrow<Format>(x); });
}

}  // namespace

void widen_halves(bool is_bfloat, const void* from, ptrdiff_t count, float* to) {
  const auto widen = is_bfloat ? widen_line<tile::BF16> : widen_line<tile::F16>;
  widen(static_cast<const uint16_t*>(from), count, to);
}

void narrow_to_halves(bool is_bfloat, const float* from, ptrdiff_t count, void* to) {
  const auto narrow = is_bfloat ? narrow_line<tile::BF16> : narrow_line<tile::F16>;
  narrow(from, count, static_cast<uint16_t*>(to));
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
