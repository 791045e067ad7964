// A depthwise convolution, in blocks of as many channels as an operand has elements.
//
// Beside those of staged.h, its `Layer` has kJoined: so many neighbouring pixels share a block. The
// phases of the staged input make them neighbours there too, whatever the stride.
// Each block's weights are [groups of taps, channels in interleaved order, group].
#pragma once

#include "model/integer/vector/staged.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace vector {

template <typename Layer>
struct Filters {
  using Input = Staged<Layer>;
  using Element = typename Input::Element;
  using P = Products<Layer::kHasDot>;
  using Operand = typename P::Operand;

  static constexpr Convolution kShape = Layer::kShape;
  static constexpr Narrowing kNarrowing = kShape.narrowing;
  static constexpr int kGroup = P::kGroup, kBlock = kGroup * kLanes;
  static constexpr int kTaps = kShape.taps(), kSteps = parts_of(kTaps, kGroup);

  Operand weights[kSteps * kGroup];
  Rescale rescales[kGroup];

  EDGEKERN_INLINE Filters(const int8_t* all_weights, const int32_t* all_rescales, ptrdiff_t block) {
    EDGEKERN_UNROLL_ALL for (int i = 0; i < kSteps * kGroup; ++i) {
      weights[i] = P::weights(all_weights + (block * kSteps * kGroup + i) * kBlock);
    }
    EDGEKERN_UNROLL for (int i = 0; i < kGroup; ++i) {
      rescales[i] = Rescale::at(all_rescales + (block * kGroup + i) * Rescale::kInts);
    }
  }

  EDGEKERN_INLINE Bytes<kBlock> operator()(const Element* corner) const {
    Ints sums[kGroup];
    EDGEKERN_UNROLL for (int i = 0; i < kGroup; ++i) sums[i] = rescales[i].start;
    EDGEKERN_UNROLL_ALL for (int step = 0; step < kSteps; ++step) {
      Operand taps[kGroup];
      EDGEKERN_UNROLL for (int i = 0; i < kGroup; ++i) {
        const ptrdiff_t tap = lesser(step * kGroup + i, kTaps - 1);
        const ptrdiff_t y = tap / kShape.x.taps * kShape.y.dilation;
        const ptrdiff_t x = tap % kShape.x.taps * kShape.x.dilation;
        taps[i] = load<Operand>(corner + y * Input::kRow + Input::column(x));
      }
      P::interleave(taps);
      EDGEKERN_UNROLL for (int i = 0; i < kGroup; ++i) {
        P::add(sums[i], taps[i], weights[step * kGroup + i]);
      }
    }
    EDGEKERN_UNROLL for (int i = 0; i < kGroup; ++i) sums[i] = rescales[i](sums[i], kNarrowing);
    return P::deinterleaved(sums);
  }

  // `Channels` of each pixel in one row of the output.
  template <int Channels>
  EDGEKERN_INLINE void row(const Element* input, int8_t* out) const {
    constexpr ptrdiff_t kAcross = kShape.x.stride / Layer::kPhases * Input::kPixel;
    constexpr int kJoined = Layer::kJoined, kWidth = kShape.x.output;
    constexpr int kLow = kNarrowing.low, kHigh = kNarrowing.high;
    _Pragma("GCC unroll 1") for (ptrdiff_t x = 0; x < kWidth; x += kJoined) {
      const Bytes<kBlock> codes = (*this)(input + x * kAcross);
      if (kWidth % kJoined == 0 || x + kJoined <= kWidth) {
        store_codes<kJoined * Channels, kLow, kHigh>(out + x * kShape.pitch, codes);
      } else {
        store_codes<kWidth % kJoined * Channels, kLow, kHigh>(out + x * kShape.pitch, codes);
      }
    }
  }
};

template <typename Layer>
EDGEKERN_INLINE void depthwise(const Step& step, const int8_t* input, const int8_t* weights,
                               const int32_t* rescales, int8_t* out) {
  using F = Filters<Layer>;
  using Input = typename F::Input;
  static constexpr Convolution kShape = Layer::kShape;
  constexpr ptrdiff_t kBlocks = parts_of(kShape.x.output * kShape.inputs, F::kBlock);
  const auto* const staged = Input::make(step, input);
  const auto rows = [=](size_t first, size_t last, char*) {
    each_piece<kShape.inputs, F::kBlock>([=](auto piece, ptrdiff_t channel) EDGEKERN_INLINE_LAMBDA {
      const F filters(weights, rescales, channel / F::kBlock);
      _Pragma("GCC unroll 1") for (size_t row = first; row < last; ++row) {
        const size_t image = row / kShape.y.output, y = row % kShape.y.output * kShape.y.stride;
        filters.template row<decltype(piece)::kSize>(
            staged + image * Input::kImage + y * Input::kRow + channel,
            out + row * kShape.x.output * kShape.pitch + channel);
      }
    });
  };
  share_items<kShape.batch * kShape.y.output, kBlocks * 3 * F::kTaps>(step, rows);
}

}  // namespace vector
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
