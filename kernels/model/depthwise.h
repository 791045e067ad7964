// Depthwise convolution, with vectors across the channels.
//
// A register tile holds a patch of pixels. Each input under it is loaded once, and added to every
// sum that it reaches. Padding is skipped.
#pragma once

#include "model/window.h"

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

// Besides what window.h lists, Layer has kHeight and kWidth, of the patch. For each vector of
// channels, the weights are a vector of biases and then one for each tap.
template <typename Layer>
class Depthwise {
  static constexpr Axis kY = Layer::kY, kX = Layer::kX;
  static constexpr int kHeight = Layer::kHeight, kWidth = Layer::kWidth;
  static constexpr ptrdiff_t kChannels = Layer::kInputs;
  static constexpr ptrdiff_t kRows = kY.span(kHeight), kColumns = kX.span(kWidth);
  using Sums = Tile<kHeight, kWidth>;

 public:
  static constexpr ptrdiff_t kPlaces = Layer::kBatch * kY.output;
  static constexpr ptrdiff_t kUnit = kHeight;
  static constexpr ptrdiff_t kChannelParts = vectors_for(kChannels);

  template <typename Input, typename Output, typename Epilogue>
  static EDGEKERN_INLINE void run(Input input, const float* weights, Output output,
                                  const Epilogue& epilogue, Part part, float* /*scratch*/) {
    for (ptrdiff_t row = part.places.first, rows = 0; row < part.places.last; row += rows) {
      const ptrdiff_t image = Layer::kBatch == 1 ? 0 : row / kY.output, y = row - image * kY.output;
      rows = kHeight == 1 ? 1 : lesser(lesser(part.places.last - row, kY.output - y), kHeight);
      const Range inside = kY.inputs_of({y, y + rows});
      const float* sources[kRows];
      EDGEKERN_UNROLL_WINDOW
      for (int i = 0; i < kRows; ++i) {
        const ptrdiff_t from = kY.origin(y) + i;
        const bool is_inside = from >= inside.first && from < inside.last;
        sources[i] = is_inside ? input[image * kY.input + from] : nullptr;
      }

      EDGEKERN_KEEP_LOOP
      for (ptrdiff_t x = 0; x < kX.output; x += kWidth) {
        const auto patch = [&](ptrdiff_t channel, int lanes) EDGEKERN_INLINE_LAMBDA {
          Sums tile;
          add_taps(tile, sources, x, channel, lanes, weights + channel * (1 + kY.taps * kX.taps));
          tile.for_each([&](Floats sum, int i, int j) EDGEKERN_INLINE_LAMBDA {
            if (i >= rows || !kX.gives(x, j, kWidth)) return;
            simd::store_some(epilogue(sum, (row + i) * kX.output + x + j, channel, lanes),
                             output[row + i] + (x + j) * Layer::kPitch + channel, lanes);
          });
        };
        for_each_channel_vector<kChannels>(part.channels, patch);
      }
    }
  }

 private:
  // How many steps make a distance, if that is a whole number below `limit`, or else -1.
  static EDGEKERN_INLINE constexpr int steps(ptrdiff_t distance, ptrdiff_t step, ptrdiff_t limit) {
    return distance >= 0 && distance % step == 0 && distance / step < limit ? distance / step : -1;
  }

  static EDGEKERN_INLINE void add_taps(Sums& tile, const float* const (&sources)[kRows],
                                       ptrdiff_t x, ptrdiff_t channel, int lanes,
                                       const float* weights) {
    tile.for_each([=](Floats& sum, int, int)
                      EDGEKERN_INLINE_LAMBDA { sum = Floats::load(weights); });
    const ptrdiff_t corner = kX.origin(x) * kChannels + channel;
    EDGEKERN_UNROLL_WINDOW
    for (int row = 0; row < kRows; ++row) {
      if (!sources[row]) continue;
      EDGEKERN_UNROLL_WINDOW
      for (int column = 0; column < kColumns; ++column) {
        Floats value = 0.0f;
        if (kX.holds(x, column, kWidth)) {
          value = simd::load_some(sources[row] + (corner + column * kChannels), lanes);
        }
        EDGEKERN_UNROLL_WINDOW
        for (int i = 0; i < kHeight; ++i) {
          const int down = steps(row - i * kY.stride, kY.dilation, kY.taps);
          if (down < 0) continue;
          EDGEKERN_UNROLL_WINDOW
          for (int across = 0; across < kX.taps; ++across) {
            const int j = steps(column - across * kX.dilation, kX.stride, kWidth);
            const float* weight = weights + (1 + down * kX.taps + across) * kLanes;
            if (j >= 0) tile.sums[i][j] = fma(value, Floats::load(weight), tile.sums[i][j]);
          }
        }
      }
    }
  }
};

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
