// The way from sums to stored codes.
#pragma once

#include "model/integer/layers.h"
#include "model/step.h"
#include "simd/target.h"

#if defined(EDGEKERN_SIMD_NEON)
#include "model/integer/vector/neon.h"
#else
#include "model/integer/vector/x86.h"
#endif

#define EDGEKERN_UNROLL_ALL _Pragma("GCC unroll 64")

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace vector {

// In vector instructions: the least work that is worth a thread.
constexpr ptrdiff_t kLeastShare = 1 << 14;

constexpr ptrdiff_t parts_of(ptrdiff_t count, ptrdiff_t size) { return (count + size - 1) / size; }
constexpr ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

// As share(), for items of so many instructions each. Little work makes no call.
template <ptrdiff_t Items, ptrdiff_t Work, typename Body>
EDGEKERN_INLINE void share_items(const Step& step, const Body& body) {
  constexpr ptrdiff_t kGrain = parts_of(kLeastShare, Work);
  if constexpr (Items < 2 * kGrain) {
    body(0, Items, nullptr);
  } else {
    share(step, Items, kGrain, body);
  }
}

// Of one vector of channels.
struct Rescale {
  // What a sum starts at. It takes off what staging adds to the inputs.
  Ints start;
  Ints multipliers, offsets;

  static constexpr int kInts = 3 * kLanes;

  static EDGEKERN_INLINE Rescale at(const int32_t* from) {
    return {load<Ints>(from), load<Ints>(from + kLanes), load<Ints>(from + 2 * kLanes)};
  }

  // All of requantized() but the clamp.
  EDGEKERN_INLINE Ints operator()(Ints sums, const Narrowing& n) const {
    return (multiply_high(sums << n.left, multipliers) + offsets) >> n.right;
  }
};

// Clamps them first, unless saturation has done that.
template <int Count, int Low, int High, typename Codes>
EDGEKERN_INLINE void store_codes(int8_t* out, Codes codes) {
  if constexpr (Low > INT8_MIN) codes = codes < int8_t{Low} ? int8_t{Low} : codes;
  if constexpr (High < INT8_MAX) codes = codes > int8_t{High} ? int8_t{High} : codes;
  __builtin_memcpy(out, &codes, Count);
}

// Stores `Count` neighbouring codes, whose vectors are value(0), value(1), ...
template <int Count, int Low, int High, int First = 0, typename Value>
EDGEKERN_INLINE void store_values(int8_t* out, const Value& value) {
  constexpr int kRest = Count - First * kLanes;
  const Ints a = value(First), b = kRest > kLanes ? value(First + 1) : a;
  const Ints c = kRest > 2 * kLanes ? value(First + 2) : a;
  const Ints d = kRest > 3 * kLanes ? value(First + 3) : b;
  store_codes<lesser(kRest, 4 * kLanes), Low, High>(out + First * kLanes, narrowed(a, b, c, d));
  if constexpr (kRest > 4 * kLanes) store_values<Count, Low, High, First + 4>(out, value);
}

template <int Count = kLanes>
EDGEKERN_INLINE Ints load_codes(const int8_t* from) {
  return widened(load<Bytes<kLanes>, Count>(from));
}

template <int Size>
struct Piece {
  static constexpr int kSize = Size;
};

// Calls visit(Piece<size>, first) for each piece of `Total`. Only the last may be short.
template <ptrdiff_t Total, int Size, typename Visit>
EDGEKERN_INLINE void each_piece(const Visit& visit) {
  constexpr ptrdiff_t kWhole = Total - Total % Size;
  for (ptrdiff_t first = 0; first < kWhole; first += Size) visit(Piece<Size>{}, first);
  if constexpr (kWhole < Total) visit(Piece<Total % Size>{}, kWhole);
}

}  // namespace vector
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
