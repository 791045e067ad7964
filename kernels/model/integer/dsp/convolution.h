// Convolutions and linear layers: widens the patches of a few pixels for `Layer::kInner`.
//
// The patches are int16 in words of two, and the words of the pixels take turns. Of each four
// terms, one word has 0 and 2, and the pixel's next word has 1 and 3.
#pragma once

#include "model/integer/dsp/instructions.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace dsp {

// One pixel's patch, filled in order. It takes whole words only while it is at a multiple of four.
struct Patch {
  using Term = int16_t __attribute__((may_alias));

  uint32_t* words;
  ptrdiff_t pixels;
  uint32_t terms_of_four = 0;

  EDGEKERN_INLINE void put_four(uint32_t bytes) {
    words[0] = even_bytes(bytes);
    words[pixels] = odd_bytes(bytes);
    words += 2 * pixels;
  }

  EDGEKERN_INLINE void put(int32_t term) {
    auto* const pair = reinterpret_cast<Term*>(words + terms_of_four % 2 * pixels);
    pair[terms_of_four / 2] = static_cast<int16_t>(term);
    terms_of_four = (terms_of_four + 1) % 4;
    if (terms_of_four == 0) words += 2 * pixels;
  }

  // All the runs of a patch have one length.
  template <int Count>
  EDGEKERN_INLINE void put_run(const int8_t* from) {
    if constexpr (Count % 4 == 0) {
      EDGEKERN_UNROLL for (int i = 0; i < Count; i += 4) put_four(load_four(from + i));
    } else {
      EDGEKERN_UNROLL for (int i = 0; i < Count; ++i) put(from[i]);
    }
  }

  // `step` is 1, or 0 to repeat the first four bytes.
  EDGEKERN_INLINE void put_run(const int8_t* from, ptrdiff_t count, ptrdiff_t step) {
    if (count % 4 == 0) {
      for (; count > 0; count -= 4, from += 4 * step) put_four(load_four(from));
    } else {
      for (; count > 0; --count, from += step) put(*from);
    }
  }
};

// Where a pixel's window starts.
struct Corner {
  int32_t row, column;
  // Of its image.
  ptrdiff_t offset;

  EDGEKERN_INLINE Corner(const Convolution& layer, uint32_t pixel) {
    const auto height = static_cast<uint32_t>(layer.y.output);
    const auto width = static_cast<uint32_t>(layer.x.output);
    const uint32_t rows = pixel / width, image = layer.batch > 1 ? rows / height : 0;
    row = static_cast<int32_t>(rows - image * height) * layer.y.stride - layer.y.padding;
    column = static_cast<int32_t>(pixel - rows * width) * layer.x.stride - layer.x.padding;
    offset = static_cast<ptrdiff_t>(image) * layer.y.input * layer.x.input * layer.inputs;
  }

  EDGEKERN_INLINE static bool is_inside(const Axis& axis, int32_t first) {
    return first >= 0 && first + (axis.taps - 1) * axis.dilation < axis.input;
  }

  // Calls take(pixel) or pad() for each tap.
  template <typename Take, typename Pad>
  EDGEKERN_INLINE void each_tap(const Convolution& layer, const int8_t* input, const Take& take,
                                const Pad& pad) const {
    const Axis &y = layer.y, &x = layer.x;
    for (int32_t i = y.taps, down = row; i > 0; --i, down += y.dilation) {
      const auto width = static_cast<uint32_t>(down >= 0 && down < y.input ? x.input : 0);
      for (int32_t j = x.taps, across = column; j > 0; --j, across += x.dilation) {
        if (static_cast<uint32_t>(across) < width) {
          take(input + offset + (down * x.input + across) * layer.inputs);
        } else {
          pad();
        }
      }
    }
  }
};

template <typename Layer>
EDGEKERN_INLINE void gather(const int8_t* input, uint32_t pixel, Patch patch) {
  constexpr const Convolution& kShape = Layer::kShape;
  constexpr int kChannels = kShape.inputs / kShape.groups;
  if constexpr (kShape.y.is_identity() && kShape.x.is_identity()) {
    patch.put_run<kChannels>(input + pixel * kShape.inputs);
  } else {
    const Corner corner(kShape, pixel);
    // Away from the edges, each row of the window is one run.
    if (kShape.groups == 1 && kShape.x.dilation == 1 && Corner::is_inside(kShape.y, corner.row) &&
        Corner::is_inside(kShape.x, corner.column)) {
      constexpr int kRun = kShape.x.taps * kChannels;
      constexpr ptrdiff_t kDown = kShape.y.dilation * kShape.x.input * kChannels;
      const int8_t* from =
          input + corner.offset + (corner.row * kShape.x.input + corner.column) * kChannels;
      if constexpr (kRun <= 16) {
        EDGEKERN_UNROLL for (int i = 0; i < kShape.y.taps; ++i) {
          patch.put_run<kRun>(from + i * kDown);
        }
      } else {
        for (int i = 0; i < kShape.y.taps; ++i) patch.put_run<kRun>(from + i * kDown);
      }
      return;
    }
    corner.each_tap(
        kShape, input,
        [&](const int8_t* tap) EDGEKERN_INLINE_LAMBDA { patch.put_run<kChannels>(tap); },
        [&]() EDGEKERN_INLINE_LAMBDA {
          const uint32_t zeros = four_of(kShape.input_zero);
          patch.put_run(reinterpret_cast<const int8_t*>(&zeros), kChannels, 0);
        });
  }
}

// Calls gather(group's input, pixel, patch) for each pixel of each tile, and `inner` for the tile.
// The last tile overlaps the one before, rather than being short.
template <typename Gather>
EDGEKERN_INLINE void each_tile(const Step& step, const Convolution& layer, int32_t pixels,
                               const Gather& gather, Inner* inner, const int8_t* input,
                               const int8_t* weights, int8_t* out) {
  auto* const patches = static_cast<uint32_t*>(static_cast<void*>(step.thread_scratch));
  const ptrdiff_t inputs = layer.inputs / layer.groups, outputs = layer.outputs / layer.groups;
  const ptrdiff_t channel_bytes = ((layer.taps() * inputs + 3) & ~3) + 8;
  const int32_t total = layer.pixels();
  for (int32_t group = 0; group < layer.groups; ++group) {
    for (int32_t next = 0; next < total; next += pixels) {
      const int32_t first = total % pixels != 0 && next > total - pixels ? total - pixels : next;
      for (int32_t i = 0; i < pixels; ++i) {
        gather(input, static_cast<uint32_t>(first + i), Patch{patches + i, pixels});
      }
      inner(patches, weights, out + first * layer.pitch);
    }
    input += inputs;
    weights += (outputs + outputs % 2) * channel_bytes;
    out += outputs;
  }
}

template <typename Layer>
EDGEKERN_INLINE void convolution(const Step& step, const int8_t* input, const int8_t* weights,
                                 int8_t* out) {
  const auto specialised = [](const int8_t* from, uint32_t pixel, Patch patch)
                               EDGEKERN_INLINE_LAMBDA { gather<Layer>(from, pixel, patch); };
  each_tile(step, Layer::kShape, Layer::kPixels, specialised, Layer::kInner, input, weights, out);
}

EDGEKERN_OUT_OF_LINE void convolve(const Step& step, const Convolution& layer, int32_t pixels,
                                   Inner* inner, const int8_t* input, const int8_t* weights,
                                   int8_t* out) {
  const ptrdiff_t channels = layer.inputs / layer.groups;
  const uint32_t zeros = four_of(layer.input_zero);
  const auto general = [&](const int8_t* from, uint32_t pixel, Patch patch) EDGEKERN_INLINE_LAMBDA {
    Corner(layer, pixel)
        .each_tap(
            layer, from, [&](const int8_t* tap) { patch.put_run(tap, channels, 1); },
            [&] { patch.put_run(reinterpret_cast<const int8_t*>(&zeros), channels, 0); });
  };
  each_tile(step, layer, pixels, general, inner, input, weights, out);
}

template <typename Layer>
EDGEKERN_INLINE void shared_convolution(const Step& step, const int8_t* input,
                                        const int8_t* weights, int8_t* out) {
  convolve(step, Layer::kShape, Layer::kPixels, Layer::kInner, input, weights, out);
}

// For an inner function that reads a pixel where it lies.
template <typename Layer>
EDGEKERN_INLINE void rows(const Step&, const int8_t* input, const int8_t* weights, int8_t* out) {
  constexpr const Convolution& kShape = Layer::kShape;
  for (int32_t row = 0; row < kShape.pixels(); ++row) {
    Layer::kInner(input + row * kShape.inputs, weights, out + row * kShape.pitch);
  }
}

}  // namespace dsp
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
