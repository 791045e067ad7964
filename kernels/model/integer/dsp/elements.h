// Pools, sums of tensors, and quantization.
#pragma once

#include "model/integer/dsp/instructions.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace dsp {

// Calls take(word) for four channels of each pixel of a window.
template <typename Layer, typename Take>
EDGEKERN_INLINE void each_word(const int8_t* corner, ptrdiff_t rows, ptrdiff_t columns,
                               const Take& take) {
  constexpr const Pool& kShape = Layer::kShape;
  constexpr ptrdiff_t kAcross = kShape.x.dilation * kShape.channels;
  constexpr ptrdiff_t kDown = kShape.y.dilation * kShape.channels * kShape.x.input;
  for (ptrdiff_t i = 0; i < rows; ++i) {
    for (ptrdiff_t j = 0; j < columns; ++j) take(load_four(corner + i * kDown + j * kAcross));
  }
}

template <typename Layer>
EDGEKERN_INLINE void max_pool(const Step&, const int8_t* input, const int32_t* spans, int8_t* out) {
  const auto visit = [](const int8_t* corner, ptrdiff_t rows, ptrdiff_t columns, const int32_t*,
                        int8_t* to) EDGEKERN_INLINE_LAMBDA {
    each_four(Layer::kShape.channels, [=](ptrdiff_t channel) EDGEKERN_INLINE_LAMBDA {
      constexpr Narrowing kRange = Layer::kShape.narrowing;
      constexpr uint32_t kHigh = four_of(kRange.high);
      uint32_t most = four_of(kRange.low);
      each_word<Layer>(corner + channel, rows, columns, [&](uint32_t word) EDGEKERN_INLINE_LAMBDA {
        most = select_bytes(word, most, word, most);
      });
      store_four(to + channel,
                 kRange.high < INT8_MAX ? select_bytes(most, kHigh, kHigh, most) : most);
    });
  };
  plain::each_window(Layer::kShape, input, spans, nullptr, out, visit);
}

// For windows whose sums fit an int16.
template <typename Layer>
EDGEKERN_INLINE void average_pool(const Step&, const int8_t* input, const int32_t* spans,
                                  const int32_t* rescales, int8_t* out) {
  const auto visit = [](const int8_t* corner, ptrdiff_t rows, ptrdiff_t columns,
                        const int32_t* rescale, int8_t* to) EDGEKERN_INLINE_LAMBDA {
    each_four(Layer::kShape.channels, [=](ptrdiff_t channel) EDGEKERN_INLINE_LAMBDA {
      uint32_t sums[2] = {};
      each_word<Layer>(corner + channel, rows, columns, [&](uint32_t word) EDGEKERN_INLINE_LAMBDA {
        add_bytes(sums[0], sums[1], word);
      });
      EDGEKERN_UNROLL for (int i = 0; i < 4; ++i) {
        const auto sum = static_cast<int16_t>(sums[i % 2] >> (i / 2 * 16));
        to[channel + i] = requantized(sum, rescale, Layer::kShape.narrowing);
      }
    });
  };
  plain::each_window(Layer::kShape, input, spans, rescales, out, visit);
}

template <typename Layer>
EDGEKERN_INLINE void add(const Step&, const int8_t* a, const int8_t* b, int8_t* out) {
  constexpr const Add& kShape = Layer::kShape;
  constexpr uint32_t kFactors =
      static_cast<uint16_t>(kShape.first) | static_cast<uint32_t>(kShape.second) << 16;
  const auto sum = [](uint32_t pair) EDGEKERN_INLINE_LAMBDA {
    return narrowed<kShape.right, kShape.low, kShape.high>(
        add_products(kShape.offset, pair, kFactors));
  };
  for (const int8_t* const end = a + kShape.count / 4 * 4; a != end; a += 4, b += 4, out += 4) {
    const uint32_t first = load_four(a), second = load_four(b);
    const uint32_t lower = lower_halves(first, second), upper = upper_halves(first, second);
    // Volatile, or the compiler spends more on joining the bytes than it saves in stores.
    volatile int8_t* const to = out;
    to[0] = sum(even_bytes(lower));
    to[1] = sum(odd_bytes(lower));
    to[2] = sum(even_bytes(upper));
    to[3] = sum(odd_bytes(upper));
  }
  for (int i = 0; i < kShape.count % 4; ++i) out[i] = added(a[i], b[i], kShape);
}

// As `quantized`, but clamps the bits of the sum, which rise with it, and not floats.
template <typename Layer>
EDGEKERN_INLINE int8_t code_of(float real) {
  constexpr const Quantize& kShape = Layer::kShape;
  float steps = real * kShape.inverse_scale;
#if defined(__ARM_FP)
  // The product must be rounded before the sum.
  asm("" : "+t"(steps));
#endif
  steps += 0x1.8p23f;
  uint32_t bits;
  __builtin_memcpy(&bits, &steps, sizeof bits);
  // This takes infinity to the largest int32, and wraps each NaN to far below the bits of no steps.
  constexpr int32_t kLift = 0x007fffff, kNoSteps = 0x4b400000 + kLift;
  return narrowed<0, kShape.low, kShape.high>(
      saturating_difference(static_cast<int32_t>(bits + kLift), kNoSteps - kShape.zero));
}

template <typename Layer>
EDGEKERN_INLINE void quantize(const Step&, const float* input, int8_t* out) {
  constexpr const Quantize& kShape = Layer::kShape;
  for (ptrdiff_t image = 0; image < kShape.batch; ++image, out += kShape.planes * kShape.pixels) {
    for (ptrdiff_t plane = 0; plane < kShape.planes; ++plane, input += kShape.pixels) {
      _Pragma("GCC unroll 4") for (ptrdiff_t i = 0; i < kShape.pixels; ++i) {
        out[i * kShape.planes + plane] = code_of<Layer>(input[i]);
      }
    }
  }
}

}  // namespace dsp
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
