// Depthwise convolutions on Helium.
#pragma once

#include "model/integer/helium/rescale.h"
#include "model/integer/plain.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace mve {

// Helium cannot multiply and add lane by lane in one instruction, but it has a dot product. So four
// rows of the input are interleaved into a strip, where a word holds a column of one channel. Four
// such words are a window of up to 4x4, and one dot product gives its whole sum.

// Rows that lie outside the image read as `zero`. A row has at least 16 bytes.
EDGEKERN_OUT_OF_LINE void fill_strip(const int8_t* image, ptrdiff_t bytes, int32_t height,
                                     int32_t top, int32_t dilation, int32_t zero, int8_t* strip) {
  const Vector padding = splat_s8(zero);
  const int8_t* rows[4];
  ptrdiff_t steps[4];
  EDGEKERN_UNROLL for (int i = 0; i < 4; ++i, top += dilation) {
    const bool is_inside = static_cast<uint32_t>(top) < static_cast<uint32_t>(height);
    rows[i] = is_inside ? image + top * bytes : reinterpret_cast<const int8_t*>(&padding);
    steps[i] = is_inside ? kVectorBytes : 0;
  }
  const int8_t* const end = strip + 4 * (bytes & -kVectorBytes);
  do {
    interleave(rows[0], rows[1], rows[2], rows[3], strip);
    EDGEKERN_UNROLL for (int i = 0; i < 4; ++i) rows[i] += steps[i];
  } while (strip != end);
  // What is left goes with some bytes that are done already.
  if (const ptrdiff_t back = -bytes & (kVectorBytes - 1)) {
    EDGEKERN_UNROLL for (int i = 0; i < 4; ++i) rows[i] -= steps[i] ? back : 0;
    strip -= 4 * back;
    interleave(rows[0], rows[1], rows[2], rows[3], strip);
  }
}

// One row of the output. A channel's weights are a vector, laid out as its window is.
template <typename Layer>
EDGEKERN_INLINE void filter_strip(const int8_t* strip, const int8_t* weights,
                                  const int32_t* rescales, int8_t* out) {
  constexpr Convolution kLayer = Layer::kShape;
  constexpr Narrowing n = kLayer.narrowing;
  constexpr int32_t kColumn = 4 * kLayer.inputs, kStep = kLayer.x.stride * kColumn;
  // From the window of a pixel's fourth channel to that of the next pixel's first.
  constexpr int32_t kToPixel = kStep - 3 * 4;
  constexpr int32_t kWidth = kLayer.x.output;
  // A lane without a tap has no weights, and may read anything.
  constexpr auto place = [](int32_t tap) {
    return (tap < Layer::kShape.x.taps ? tap * Layer::kShape.x.dilation * kColumn : 0) - kToPixel;
  };
  Vector windows = Vector{place(0), place(1), place(2), place(3)} +
                   static_cast<int32_t>(reinterpret_cast<intptr_t>(strip));
  _Pragma("GCC unroll 1") for (int32_t groups = kLayer.inputs / 4; groups != 0; --groups) {
    Vector factors[4];
    EDGEKERN_UNROLL for (int i = 0; i < 4; ++i) factors[i] = load<kVectorBytes>(weights);
    auto rescale = Rescale::next(rescales);
    _Pragma("GCC unroll 1") for (int32_t turns = kWidth / Layer::kTurn; turns != 0; --turns) {
      repeat<Layer::kTurn>([&](auto) EDGEKERN_INLINE_LAMBDA {
        int32_t sums[4];
        sums[0] = dot(gather_next<kToPixel>(windows), factors[0]);
        EDGEKERN_UNROLL for (int i = 1; i < 4; ++i) sums[i] =
            dot(gather_next<4>(windows), factors[i]);
        const Vector values = narrow_s32<n.right>(rescale(from_lanes(sums), n), n.right);
        store_from_s32<Layer::kShape.pitch>(clamp_s16(values, n.low, n.high), out);
      });
    }
    windows = add_s32(windows, kVectorBytes - kWidth * kStep);
    out += 4 - kWidth * kLayer.pitch;
  }
}

// For a multiple of four channels. `weights` starts with a vector of zeros.
template <typename Layer>
EDGEKERN_INLINE void depthwise_by_strips(const Step&, const int8_t* input, const int8_t* weights,
                                         const int32_t* rescales, int8_t* strip, int8_t* out) {
  constexpr Convolution kLayer = Layer::kShape;
  constexpr Axis y = kLayer.y, x = kLayer.x;
  constexpr int32_t kLine = x.input * kLayer.inputs;
  fill(splat_s8(kLayer.input_zero), strip, Layer::kStripBytes);
  for (int32_t image = 0; image < kLayer.batch; ++image, input += y.input * kLine) {
    _Pragma("GCC unroll 1") for (uint32_t row = 0; row < y.output; ++row) {
      // A strip may serve a second row: its weights are the same, a byte further on in each word.
      const uint32_t within = row % Layer::kRows;
      if (within == 0) {
        fill_strip(input, kLine, y.input, static_cast<int32_t>(row) * y.stride - y.padding,
                   y.dilation, kLayer.input_zero, strip + 4 * x.padding * kLayer.inputs);
      }
      filter_strip<Layer>(strip, weights + kVectorBytes - within, rescales, out);
      out += x.output * kLayer.pitch;
    }
  }
}

// Any window, on at least a block of channels. The last block ends with the last channel.
EDGEKERN_OUT_OF_LINE void filter_blocks(const Convolution& layer, int8_t* workspace,
                                        const int8_t* input, const int8_t* weights,
                                        const int32_t* rescales, int8_t* out) {
  const ptrdiff_t channels = layer.inputs, last = channels - kBlock;
  auto* const taps = static_cast<const int8_t**>(static_cast<void*>(workspace));
  auto* const padding = reinterpret_cast<int8_t*>(taps + layer.taps());
  fill(splat_s8(layer.input_zero), padding, channels);
  const Narrowing n = layer.narrowing;
  plain::Walk walk(layer, input, 0);
  for (int32_t left = layer.pixels(); left != 0; --left, walk.advance(), out += layer.pitch) {
    const int8_t** end = taps;
    walk.each_tap([&](const int8_t* tap) EDGEKERN_INLINE_LAMBDA { *end++ = tap ? tap : padding; });
    const int8_t* weight = weights;
    const int32_t* rescale = rescales;
    for (ptrdiff_t next = 0; next < channels; next += kBlock) {
      const ptrdiff_t channel = next < last ? next : last;
      Vector even = {}, odd = {};
      const int8_t* const* tap = taps;
      do {
        const int8_t* from = *tap + channel;
        const Vector values = load_as_s16(from), factors = load_as_s16<kBlock>(weight);
        even = add_s32(even, multiply_even_s16(values, factors));
        odd = add_s32(odd, multiply_odd_s16(values, factors));
      } while (++tap != end);
      int8_t* to = out + channel;
      store_from_s16(BlockRescale::next(rescale).apply<0>(even, odd, n), to);
    }
  }
}

template <typename Layer>
EDGEKERN_INLINE void depthwise_by_blocks(const Step&, const int8_t* input, const int8_t* weights,
                                         const int32_t* rescales, int8_t* workspace, int8_t* out) {
  filter_blocks(Layer::kShape, workspace, input, weights, rescales, out);
}

}  // namespace mve
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
