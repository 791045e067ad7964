// A convolution or a linear layer, in tiles of pixels by channels that stay in registers.
//
// Beside those of staged.h, its `Layer` has these:
//   kJoined                   So many neighbouring pixels count as one, with all their channels.
//   kSegments, kSteps         A row of the window is runs of the input, each of so many groups.
//   kTileRows, kTileColumns   of pixels
//   kTileVectors              of channels, which make a panel
// Each panel's weights are [y taps, kSegments, kSteps, channels, group].
#pragma once

#include "model/integer/vector/staged.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace vector {

template <typename Layer>
struct Tiles {
  using Input = Staged<Layer>;
  using Element = typename Input::Element;
  using P = Products<Layer::kHasDot>;

  static constexpr Convolution kShape = Layer::kShape;
  static constexpr Narrowing kNarrowing = kShape.narrowing;
  static constexpr int kRows = Layer::kTileRows, kColumns = Layer::kTileColumns;
  static constexpr int kPanel = Layer::kTileVectors * kLanes;
  // Of the output, with pixels joined. The channels are those of a group.
  static constexpr ptrdiff_t kHeight = kShape.y.output, kWidth = kShape.x.output / Layer::kJoined;
  static constexpr ptrdiff_t kChannels = kShape.outputs / kShape.groups * Layer::kJoined;
  static constexpr ptrdiff_t kPitch = kShape.pitch * Layer::kJoined;
  // In the input, from one pixel of the output to the next.
  static constexpr ptrdiff_t kDown = kShape.y.stride * Input::kRow;
  static constexpr ptrdiff_t kAcross = kShape.x.stride * Layer::kJoined * Input::kPixel;
  static constexpr ptrdiff_t kDepth = kShape.y.taps * Layer::kSegments * Layer::kSteps * P::kGroup;

  template <int Channels>
  static EDGEKERN_INLINE void tile(const Element* input, const int8_t* weights,
                                   const int32_t* rescales, int8_t* out) {
    constexpr int kVectors = parts_of(Channels, kLanes), kPixels = kRows * kColumns;
    Ints sums[kPixels * kVectors];
    EDGEKERN_UNROLL_ALL for (int i = 0; i < kPixels * kVectors; ++i) {
      sums[i] = Rescale::at(rescales + i % kVectors * Rescale::kInts).start;
    }
    _Pragma("GCC unroll 1") for (ptrdiff_t y = 0; y < kShape.y.taps; ++y) {
      _Pragma("GCC unroll 1") for (ptrdiff_t x = 0; x < Layer::kSegments; ++x) {
        const Element* group =
            input + y * kShape.y.dilation * Input::kRow + x * kShape.x.dilation * Input::kPixel;
        _Pragma("GCC unroll 1") for (ptrdiff_t k = 0; k < Layer::kSteps; ++k, group += P::kGroup) {
          typename P::Operand line[kVectors];
          EDGEKERN_UNROLL for (int v = 0; v < kVectors; ++v, weights += kLanes * P::kGroup) {
            line[v] = P::weights(weights);
          }
          EDGEKERN_UNROLL_ALL for (int p = 0; p < kPixels; ++p) {
            const auto inputs = P::broadcast(group + p / kColumns * kDown + p % kColumns * kAcross);
            EDGEKERN_UNROLL for (int v = 0; v < kVectors; ++v) {
              P::add(sums[p * kVectors + v], inputs, line[v]);
            }
          }
        }
      }
    }
    // Neighbours in memory are stored together.
    constexpr bool kIsDense = kVectors * kLanes == Channels && Channels == kPitch;
    constexpr int kRun = !kIsDense ? 1 : kColumns == kWidth ? kPixels : kColumns;
    EDGEKERN_UNROLL_ALL for (int p = 0; p < kPixels; p += kRun) {
      const auto value = [&](int i) EDGEKERN_INLINE_LAMBDA {
        const Rescale rescale = Rescale::at(rescales + i % kVectors * Rescale::kInts);
        return rescale(sums[p * kVectors + i], kNarrowing);
      };
      int8_t* const to = out + (p / kColumns * kWidth + p % kColumns) * kPitch;
      store_values<kRun * Channels, kNarrowing.low, kNarrowing.high>(to, value);
    }
  }

  // Calls visit(start) for a whole piece. The last also takes the rest, with a piece that overlaps.
  template <ptrdiff_t Total, int Size, typename Visit>
  static EDGEKERN_INLINE void with_rest(ptrdiff_t piece, const Visit& visit) {
    for (ptrdiff_t start = piece * Size;; start = Total - Size) {
      visit(start);
      if (Total % Size == 0 || start != (Total / Size - 1) * Size) return;
    }
  }

  static constexpr size_t kAlong = kWidth / kColumns, kBands = kHeight / kRows;
  static constexpr size_t kPanels = parts_of(kChannels, kPanel);
  static constexpr size_t kTiles = kShape.batch * kBands * kAlong;

  // The same panel serves neighbouring items, so it stays in the cache.
  static EDGEKERN_INLINE void item(size_t number, const Element* input, const int8_t* weights,
                                   const int32_t* rescales, int8_t* out) {
    const ptrdiff_t group = number / kTiles / kPanels, first = number / kTiles % kPanels * kPanel;
    const ptrdiff_t image = number % kTiles / (kBands * kAlong);
    const ptrdiff_t packed = group * parts_of(kChannels, kLanes) * kLanes + first;
    input += image * Input::kImage + group * (kShape.inputs / kShape.groups);
    out += image * kHeight * kWidth * kPitch + group * kChannels + first;
    weights += packed * kDepth;
    rescales += packed / kLanes * Rescale::kInts;
    with_rest<kHeight, kRows>(number / kAlong % kBands, [=](ptrdiff_t y) EDGEKERN_INLINE_LAMBDA {
      with_rest<kWidth, kColumns>(number % kAlong, [=](ptrdiff_t x) EDGEKERN_INLINE_LAMBDA {
        const Element* const from = input + y * kDown + x * kAcross;
        int8_t* const to = out + (y * kWidth + x) * kPitch;
        if constexpr (kChannels % kPanel != 0) {
          if (first + kPanel > kChannels)
            return tile<kChannels % kPanel>(from, weights, rescales, to);
        }
        if constexpr (kChannels >= kPanel) tile<kPanel>(from, weights, rescales, to);
      });
    });
  }
};

template <typename Layer>
EDGEKERN_INLINE void convolution(const Step& step, const int8_t* input, const int8_t* weights,
                                 const int32_t* rescales, int8_t* out) {
  using T = Tiles<Layer>;
  constexpr ptrdiff_t kWork =
      T::kRows * T::kColumns * Layer::kTileVectors * T::kDepth / T::P::kGroup;
  const auto* const staged = T::Input::make(step, input);
  share_items<T::kShape.groups * T::kPanels * T::kTiles, kWork>(
      step, [=](size_t first, size_t last, char*) {
        for (size_t item = first; item < last; ++item)
          T::item(item, staged, weights, rescales, out);
      });
}

}  // namespace vector
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
