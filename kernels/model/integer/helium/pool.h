// Pools on Helium, for at least a block of channels.
#pragma once

#include "model/integer/helium/rescale.h"
#include "model/integer/plain.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace mve {

// So many int8 add up to an int16. A window may be no wider.
constexpr int kMostTerms = 256;

template <bool IsAverage>
EDGEKERN_OUT_OF_LINE void pool(const Pool& layer, const int8_t* input, const int32_t* spans,
                               const int32_t* rescales, int8_t* out) {
  const ptrdiff_t channels = layer.channels, across = layer.x.dilation * channels;
  const ptrdiff_t down = layer.y.dilation * channels * layer.x.input, last = channels - kBlock;
  const Narrowing n = layer.narrowing;
  const auto visit = [=](const int8_t* corner, ptrdiff_t rows, ptrdiff_t columns,
                         const int32_t* pair, int8_t* pixel) EDGEKERN_INLINE_LAMBDA {
    if (columns * across == down && rows * columns <= kMostTerms) {
      columns *= rows;
      rows = 1;
    }
    for (ptrdiff_t next = 0; next < channels; next += kBlock) {
      const ptrdiff_t channel = next < last ? next : last;
      Vector even = {}, odd = {}, values = splat_s16(n.low);
      for (ptrdiff_t i = 0; i < rows; ++i) {
        if (IsAverage) values = Vector{};
        const int8_t* from = corner + i * down + channel;
        for (ptrdiff_t left = columns; left > 0; --left, from += across) {
          const Vector more = load_as_s16(from);
          values = IsAverage ? add_s16(values, more) : max_s16(values, more);
        }
        if (IsAverage) {
          even = add_s32(even, widen_even_s16(values));
          odd = add_s32(odd, widen_odd_s16(values));
        }
      }
      if constexpr (IsAverage) {
        Rescale rescale{splat_s32(pair[0]), splat_s32(pair[1])};
        values = BlockRescale{rescale, rescale}.apply<0>(even, odd, n);
      } else {
        values = min_s16(values, splat_s16(n.high));
      }
      int8_t* to = pixel + channel;
      store_from_s16(values, to);
    }
  };
  plain::each_window(layer, input, spans, rescales, out, visit);
}

template <typename Layer>
EDGEKERN_INLINE void max_pool(const Step&, const int8_t* input, const int32_t* spans, int8_t* out) {
  pool<false>(Layer::kShape, input, spans, nullptr, out);
}

template <typename Layer>
EDGEKERN_INLINE void average_pool(const Step&, const int8_t* input, const int32_t* spans,
                                  const int32_t* rescales, int8_t* out) {
  pool<true>(Layer::kShape, input, spans, rescales, out);
}

}  // namespace mve
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
