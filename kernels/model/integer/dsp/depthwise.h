// Depthwise convolutions.
#pragma once

#include "model/integer/dsp/instructions.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace dsp {

// Sums four channels, two taps at a time, and returns what follows their weights.
EDGEKERN_INLINE const uint32_t* filter(const int8_t* const* taps, const int8_t* const* end,
                                       ptrdiff_t channel, const uint32_t* weights,
                                       int32_t (&sums)[4]) {
  do {
    const uint32_t a = load_four(taps[0] + channel), b = load_four(taps[1] + channel);
    EDGEKERN_UNROLL for (int i = 0; i < 4; i += 2) {
      const uint32_t inputs = i == 0 ? lower_halves(a, b) : upper_halves(a, b), word = *weights++;
      sums[i] = add_products(sums[i], even_bytes(inputs), even_bytes(word));
      sums[i + 1] = add_products(sums[i + 1], odd_bytes(inputs), odd_bytes(word));
    }
  } while ((taps += 2) != end);
  return weights;
}

EDGEKERN_OUT_OF_LINE void convolve_each(const Step& step, const Convolution& layer,
                                        const int8_t* input, const uint32_t* weights, int8_t* out) {
  auto* const taps = static_cast<const int8_t**>(static_cast<void*>(step.thread_scratch));
  const int8_t** const end = taps + (layer.taps() + 1) / 2 * 2;
  auto* const padding = reinterpret_cast<int8_t*>(end);
  __builtin_memset(padding, layer.input_zero, static_cast<size_t>(layer.inputs));
  // An odd tap's partner, whose weights are zero.
  end[-1] = padding;
  const Narrowing n = layer.narrowing;
  plain::Walk walk(layer, input, 0);
  for (int32_t left = layer.pixels(); left > 0; --left, walk.advance(), out += layer.pitch) {
    const int8_t** next = taps;
    walk.each_tap([&](const int8_t* tap) EDGEKERN_INLINE_LAMBDA { *next++ = tap ? tap : padding; });
    const uint32_t* words = weights;
    each_four(layer.inputs, [&](ptrdiff_t channel) EDGEKERN_INLINE_LAMBDA {
      int32_t sums[4] = {};
      words = filter(taps, end, channel, words, sums);
      EDGEKERN_UNROLL for (int i = 0; i < 4; ++i, words += 2) {
        out[channel + i] = requantized(sums[i], reinterpret_cast<const int32_t*>(words), n);
      }
    });
  }
}

template <typename Layer>
EDGEKERN_INLINE void depthwise(const Step& step, const int8_t* input, const int8_t* weights,
                               int8_t* out) {
  const auto* const words = static_cast<const uint32_t*>(static_cast<const void*>(weights));
  convolve_each(step, Layer::kShape, input, words, out);
}

// For an inner function that does a whole image.
template <typename Layer>
EDGEKERN_INLINE void slide(const Step&, const int8_t* input, const int8_t* weights, int8_t* out) {
  constexpr const Convolution& kShape = Layer::kShape;
  for (int32_t image = 0; image < kShape.batch; ++image) {
    Layer::kInner(input + image * kShape.y.input * kShape.x.input * kShape.inputs, weights,
                  out + image * kShape.y.output * kShape.x.output * kShape.pitch);
  }
}

}  // namespace dsp
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
