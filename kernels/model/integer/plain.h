// Integer layers in plain C++. They touch tensors a byte at a time, and all the convolutions or
// pools of a kind share one function.
#pragma once

#include <cstddef>
#include <cstdint>

#include "model/integer/arithmetic.h"
#include "model/step.h"

// One copy serves every layer: the compiler may not specialise it for the records that it sees.
#if defined(__clang__)
#define EDGEKERN_OUT_OF_LINE inline __attribute__((noinline))
#else
#define EDGEKERN_OUT_OF_LINE inline __attribute__((noinline, noclone))
#endif

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace plain {

// In products or elements: the least work that is worth a thread.
constexpr ptrdiff_t kLeastShare = 1 << 14;

// Goes through the output's pixels without dividing for each.
struct Walk {
  const Convolution& layer;
  const int8_t* image;
  int32_t row, column;

  Walk(const Convolution& layer, const int8_t* input, ptrdiff_t pixel) : layer(layer) {
    const ptrdiff_t rows = pixel / layer.x.output, images = rows / layer.y.output;
    image = input + images * image_bytes();
    row = static_cast<int32_t>(rows - images * layer.y.output);
    column = static_cast<int32_t>(pixel - rows * layer.x.output);
  }

  ptrdiff_t image_bytes() const { return ptrdiff_t{layer.y.input} * layer.x.input * layer.inputs; }

  void advance() {
    if (++column < layer.x.output) return;
    column = 0;
    if (++row < layer.y.output) return;
    row = 0;
    image += image_bytes();
  }

  // Calls take(pixel) for each tap, with null for one in the padding.
  template <typename Take>
  EDGEKERN_INLINE void each_tap(const Take& take) const {
    const Axis y = layer.y, x = layer.x;
    const ptrdiff_t inputs = layer.inputs;
    const int8_t* const first = image;
    const int32_t left = column * x.stride - x.padding;
    for (int32_t i = y.taps, down = row * y.stride - y.padding; i > 0; --i, down += y.dilation) {
      const auto width = static_cast<uint32_t>(down >= 0 && down < y.input ? x.input : 0);
      for (int32_t j = x.taps, across = left; j > 0; --j, across += x.dilation) {
        const bool is_inside = static_cast<uint32_t>(across) < width;
        take(is_inside ? first + (ptrdiff_t{down} * x.input + across) * inputs : nullptr);
      }
    }
  }
};

// Copies what the present pixel reads of some channels.
EDGEKERN_OUT_OF_LINE void gather(const Walk& walk, ptrdiff_t first, ptrdiff_t count,
                                 int8_t* patch) {
  const auto zero = static_cast<int8_t>(walk.layer.input_zero);
  walk.each_tap([&](const int8_t* pixel) EDGEKERN_INLINE_LAMBDA {
    const int8_t* const from = pixel ? pixel + first : &zero;
    const ptrdiff_t step = pixel != nullptr;
    for (ptrdiff_t i = 0; i < count; ++i) *patch++ = from[i * step];
  });
}

// The outputs of `Pixels` patches that lie one after the other, two channels at a time.
template <int Pixels>
EDGEKERN_OUT_OF_LINE void multiply(const Convolution& layer, const int8_t* patches, ptrdiff_t depth,
                                   ptrdiff_t outputs, const int8_t* weights,
                                   const int32_t* rescales, int8_t* out) {
  for (ptrdiff_t channel = 0; channel < outputs; channel += 2) {
    int32_t sums[2][Pixels] = {};
    const int8_t* input = patches;
    _Pragma("GCC unroll 4") for (const int8_t* end = patches + depth; input != end; ++input) {
      const int32_t first = weights[0], second = weights[1];
      weights += 2;
      EDGEKERN_UNROLL for (int pixel = 0; pixel < Pixels; ++pixel) {
        sums[0][pixel] += first * input[pixel * depth];
        sums[1][pixel] += second * input[pixel * depth];
      }
    }
    EDGEKERN_UNROLL for (int i = 0; i < 2; ++i) {
      if (channel + i == outputs) return;
      EDGEKERN_UNROLL for (int pixel = 0; pixel < Pixels; ++pixel) {
        out[pixel * layer.pitch + channel + i] =
            requantized(sums[i][pixel], rescales + 2 * (channel + i), layer.narrowing);
      }
    }
  }
}

EDGEKERN_OUT_OF_LINE void convolve(const Step& step, const Convolution& layer, const int8_t* input,
                                   const int8_t* weights, const int32_t* rescales, int8_t* out) {
  const ptrdiff_t inputs = layer.inputs / layer.groups, outputs = layer.outputs / layer.groups;
  const ptrdiff_t depth = layer.taps() * inputs, grain = kLeastShare / (depth * outputs) + 1;
  share(step, layer.pixels(), grain, [&](ptrdiff_t first, ptrdiff_t last, char* scratch) {
    auto* const gathered = reinterpret_cast<int8_t*>(scratch);
    for (ptrdiff_t group = 0; group < layer.groups; ++group) {
      Walk walk(layer, input, first);
      for (ptrdiff_t pixel = first; pixel < last; pixel += 2) {
        const bool is_pair = pixel + 1 < last, is_pointwise = layer.is_pointwise();
        for (int i = 0; i <= is_pair && !is_pointwise; ++i, walk.advance()) {
          gather(walk, group * inputs, inputs, gathered + i * depth);
        }
        (is_pair ? multiply<2>
                 : multiply<1>)(layer, is_pointwise ? input + pixel * depth : gathered, depth,
                                outputs, weights + group * depth * (outputs + outputs % 2),
                                rescales + 2 * group * outputs,
                                out + pixel * layer.pitch + group * outputs);
      }
    }
  });
}

// `Count` neighbouring channels of one pixel. The weights are those of four.
template <int Count>
EDGEKERN_INLINE void filter(const int8_t* const* taps, const int8_t* const* end, ptrdiff_t channel,
                            const int8_t* weights, const int32_t* rescales, const Narrowing& n,
                            int8_t* out) {
  int32_t sums[Count] = {};
  for (; taps != end; ++taps, weights += 4) {
    const int8_t* const input = *taps + channel;
    EDGEKERN_UNROLL for (int i = 0; i < Count; ++i) sums[i] += input[i] * weights[i];
  }
  EDGEKERN_UNROLL for (int i = 0; i < Count; ++i) {
    out[channel + i] = requantized(sums[i], rescales + 2 * (channel + i), n);
  }
}

EDGEKERN_OUT_OF_LINE void convolve_each(const Step& step, const Convolution& layer,
                                        const int8_t* input, const int8_t* weights,
                                        const int32_t* rescales, int8_t* out) {
  const ptrdiff_t count = layer.taps(), channels = layer.inputs, whole = channels & ~3;
  const ptrdiff_t grain = kLeastShare / (count * channels) + 1;
  share(step, layer.pixels(), grain, [=, &layer](ptrdiff_t first, ptrdiff_t last, char* scratch) {
    auto* const taps = static_cast<const int8_t**>(static_cast<void*>(scratch));
    auto* const padding = reinterpret_cast<int8_t*>(taps + count);
    __builtin_memset(padding, layer.input_zero, static_cast<size_t>(channels));
    const Narrowing n = layer.narrowing;
    Walk walk(layer, input, first);
    for (ptrdiff_t pixel = first; pixel < last; ++pixel, walk.advance()) {
      const int8_t** end = taps;
      walk.each_tap([&](const int8_t* tap)
                        EDGEKERN_INLINE_LAMBDA { *end++ = tap ? tap : padding; });
      int8_t* const to = out + pixel * layer.pitch;
      for (ptrdiff_t c = 0; c < whole; c += 4) {
        filter<4>(taps, end, c, weights + c * count, rescales, n, to);
      }
      for (ptrdiff_t c = whole; c < channels; ++c) {
        filter<1>(taps, end, c, weights + whole * count + (c - whole), rescales, n, to);
      }
    }
  });
}

// Calls visit(corner, rows, columns, rescale, out) for each pixel of the output.
template <typename Visit>
EDGEKERN_INLINE void each_window(const Pool& layer, const int8_t* input, const int32_t* spans,
                                 const int32_t* rescales, int8_t* out, const Visit& visit) {
  const int32_t* const columns = spans + 2 * layer.y.output;
  const ptrdiff_t row_bytes = ptrdiff_t{layer.x.input} * layer.channels;
  for (int32_t image = 0; image < layer.batch; ++image, input += layer.y.input * row_bytes) {
    const int32_t* rescale = rescales;
    for (const int32_t* y = spans; y != columns; y += 2) {
      for (const int32_t* x = columns; x != columns + 2 * layer.x.output; x += 2) {
        visit(input + y[0] * row_bytes + x[0] * layer.channels, y[1], x[1], rescale, out);
        out += layer.pitch;
        rescale += 2 * layer.rescale_step;
      }
    }
  }
}

template <bool IsAverage>
EDGEKERN_OUT_OF_LINE void pool(const Pool& layer, const int8_t* input, const int32_t* spans,
                               const int32_t* rescales, int8_t* out) {
  const ptrdiff_t channels = layer.channels, across = layer.x.dilation * channels;
  const ptrdiff_t down = layer.y.dilation * channels * layer.x.input;
  const Narrowing n = layer.narrowing;
  const auto visit = [=](const int8_t* corner, ptrdiff_t rows, ptrdiff_t columns,
                         const int32_t* rescale, int8_t* to) EDGEKERN_INLINE_LAMBDA {
    for (ptrdiff_t channel = 0; channel < channels; ++channel) {
      int32_t total = IsAverage ? 0 : n.low;
      for (ptrdiff_t i = 0; i < rows; ++i) {
        const int8_t* const row = corner + i * down + channel;
        for (ptrdiff_t j = 0; j != columns * across; j += across) {
          total = IsAverage ? total + row[j] : total > row[j] ? total : row[j];
        }
      }
      to[channel] = IsAverage ? requantized(total, rescale, n) : clamped(total, n.low, n.high);
    }
  };
  each_window(layer, input, spans, rescales, out, visit);
}

template <typename Layer>
EDGEKERN_INLINE void convolution(const Step& step, const int8_t* input, const int8_t* weights,
                                 const int32_t* rescales, int8_t* out) {
  convolve(step, Layer::kShape, input, weights, rescales, out);
}

template <typename Layer>
EDGEKERN_INLINE void depthwise(const Step& step, const int8_t* input, const int8_t* weights,
                               const int32_t* rescales, int8_t* out) {
  convolve_each(step, Layer::kShape, input, weights, rescales, out);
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

template <typename Layer>
EDGEKERN_INLINE void add(const Step&, const int8_t* a, const int8_t* b, int8_t* out) {
  for (ptrdiff_t i = 0; i < Layer::kShape.count; ++i) out[i] = added(a[i], b[i], Layer::kShape);
}

template <typename Layer>
EDGEKERN_INLINE void quantize(const Step&, const float* input, int8_t* out) {
  constexpr Quantize kShape = Layer::kShape;
  for (ptrdiff_t image = 0; image < kShape.batch; ++image, out += kShape.planes * kShape.pixels) {
    for (ptrdiff_t plane = 0; plane < kShape.planes; ++plane) {
      for (ptrdiff_t i = 0; i < kShape.pixels; ++i) {
        out[i * kShape.planes + plane] = quantized(*input++, kShape);
      }
    }
  }
}

}  // namespace plain
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
