// Windows that slide over images: pools, depthwise convolutions, and the patches of all others.
#pragma once

#include "model/cuda/teams.h"

namespace edgekern::model::device {

// kPadding lies before the first input.
template <int kInput, int kOutput, int kTapCount, int kStride, int kDilation, int kPadding>
struct Slide {
  static constexpr int kInputs = kInput, kOutputs = kOutput, kTaps = kTapCount;
  static constexpr int kReach = (kOutputs - 1) * kStride + (kTaps - 1) * kDilation - kPadding;

  static EDGEKERN_DEVICE int input(unsigned output, unsigned tap) {
    return output * kStride + tap * kDilation - kPadding;
  }

  static EDGEKERN_DEVICE bool has(unsigned /*output*/, int input) {
    return (kPadding == 0 && kReach < kInputs) || static_cast<unsigned>(input) < kInputs;
  }

  // What a window counts for in an average.
  static EDGEKERN_DEVICE int count(unsigned output, bool counts_padding) {
    const int margin = counts_padding ? kPadding : 0;
    return min(input(output, kTaps), kInputs + margin) - max(input(output, 0), -margin);
  }
};

// Windows that follow from the sizes alone. The longest has kTaps.
template <int kInput, int kOutput, int kTapCount>
struct AdaptiveSlide {
  static constexpr int kInputs = kInput, kOutputs = kOutput, kTaps = kTapCount;

  static EDGEKERN_DEVICE int input(unsigned output, unsigned tap) {
    return uint64_t{output} * kInputs / kOutputs + tap;
  }

  static EDGEKERN_DEVICE bool has(unsigned output, int input) { return input < end(output); }

  static EDGEKERN_DEVICE int count(unsigned output, bool /*counts_padding*/) {
    return end(output) - input(output, 0);
  }

  static EDGEKERN_DEVICE int end(unsigned output) {
    return (uint64_t{output + 1} * kInputs + kOutputs - 1) / kOutputs;
  }
};

// A pixel of the output, from its number.
template <typename Y, typename X>
struct Pixel {
  unsigned image, y, x;

  EDGEKERN_DEVICE explicit Pixel(unsigned number)
      : image(number / (Y::kOutputs * X::kOutputs)),
        y(number / X::kOutputs % Y::kOutputs),
        x(number % X::kOutputs) {}

  // Which pixel of its image a tap reads. Negative in the padding.
  EDGEKERN_DEVICE int under(unsigned tap) const {
    const int down = Y::input(y, tap / X::kTaps), across = X::input(x, tap % X::kTaps);
    return Y::has(y, down) && X::has(x, across) ? down * X::kInputs + across : -1;
  }
};

// The left operand of a convolution, as SharedTile::fill takes it: a matrix for each group, with a
// line for each pixel of the output. Along a line, the taps and channels go in the image's order.
template <typename Y, typename X, int kImages, int kChannels, int kGroups, bool kIsPlanar,
          int kLaneCount>
struct Patches {
  static constexpr int kTaps = Y::kTaps * X::kTaps, kOwn = kChannels / kGroups;
  static constexpr int kLines = kImages * Y::kOutputs * X::kOutputs, kLength = kTaps * kOwn;
  static constexpr int kLanes = kLaneCount;
  static constexpr bool kIsAlongLines = !kIsPlanar;

  static EDGEKERN_DEVICE int offset(unsigned group, unsigned line, unsigned position) {
    constexpr int kArea = Y::kInputs * X::kInputs;
    const Pixel<Y, X> pixel(line);
    const int place = pixel.under(kIsPlanar ? position % kTaps : position / kOwn);
    const unsigned channel = group * kOwn + (kIsPlanar ? position / kTaps : position % kOwn);
    const unsigned within = kIsPlanar ? channel * kArea + place : place * kChannels + channel;
    return place < 0 ? -1 : static_cast<int>(pixel.image * (kArea * kChannels) + within);
  }
};

enum class Folding { kMax, kAverage, kWeights };

// A team takes Finish::kLanes channels of one pixel, and its members share the taps. Layer has:
//   Format, Y, X, kImages, kChannels, kFolding
//   kThreads, kTeam, kStride   as Team takes them
//   kCountsPadding             whether an average counts the padding
//   kDivisor                   of every average, or else 0
// The weights are [taps, channels]. For Finish, see finish.h.
template <typename Layer, typename Element, typename Finish>
__global__ void __launch_bounds__(Layer::kThreads)
    window_kernel(const Element* __restrict__ input, const Element* __restrict__ weights,
                  Finish finish) {
  using Format = typename Layer::Format;
  using Y = typename Layer::Y;
  using X = typename Layer::X;
  using Threads = Team<Layer::kThreads, Layer::kTeam, Layer::kStride>;
  constexpr int kLanes = Finish::kLanes, kChannels = Layer::kChannels, kTaps = Y::kTaps * X::kTaps;
  constexpr int kPerPixel = kChannels / kLanes, kRounds = parts_of(kTaps, Layer::kTeam);
  constexpr unsigned kItems = Layer::kImages * Y::kOutputs * X::kOutputs * kPerPixel;
  constexpr bool kIsMax = Layer::kFolding == Folding::kMax;
  constexpr float kNothing = kIsMax ? -__builtin_inff() : 0.0f;
  const auto combine = [](float a, float b) { return kIsMax ? maximum_nan(a, b) : a + b; };

  const unsigned given = Threads::item(blockIdx.x), item = min(given, kItems - 1);
  const unsigned row = item / kPerPixel, channel = item % kPerPixel * kLanes;
  const Pixel<Y, X> pixel(row);
  input += pixel.image * (Y::kInputs * X::kInputs * kChannels) + channel;
  auto results = filled<float, kLanes>(kNothing);
#pragma unroll(kRounds <= 25 ? kRounds : X::kTaps <= 11 ? X::kTaps : 8)
  for (int round = 0; round < kRounds; ++round) {
    const unsigned tap = round * Layer::kTeam + Threads::member();
    const int place = tap < kTaps ? pixel.under(tap) : -1;
    // Without a branch, the reads of all taps are under way together.
    const auto values = read_packed<Format, kLanes>(input + max(place, 0) * kChannels);
    if constexpr (Layer::kFolding == Folding::kWeights) {
      const unsigned first = min(tap, kTaps - 1u) * kChannels + channel;
      const auto factors = read_packed<Format, kLanes>(weights + first);
#pragma unroll
      for (int i = 0; i < kLanes; ++i) {
        results[i] = place < 0 ? results[i] : fmaf(values[i], factors[i], results[i]);
      }
    } else {
#pragma unroll
      for (int i = 0; i < kLanes; ++i) {
        results[i] = place < 0 ? results[i] : combine(results[i], values[i]);
      }
    }
  }
  Threads::fold(results, combine);
  if (given >= kItems || Threads::member() != 0) return;

  if constexpr (Layer::kFolding == Folding::kAverage) {
    const int count =
        Y::count(pixel.y, Layer::kCountsPadding) * X::count(pixel.x, Layer::kCountsPadding);
#pragma unroll
    for (int i = 0; i < kLanes; ++i) results[i] /= Layer::kDivisor ? Layer::kDivisor : count;
  }
  finish(results, row, channel);
}

template <typename Layer, typename Finish>
void fold_windows(const DeviceStep& step, const Stored<typename Layer::Format>* input,
                  const Stored<typename Layer::Format>* weights, const Finish& finish) {
  constexpr int kPixels = Layer::kImages * Layer::Y::kOutputs * Layer::X::kOutputs;
  constexpr int kBlocks =
      parts_of(kPixels * (Layer::kChannels / Finish::kLanes), Layer::kThreads / Layer::kTeam);
  window_kernel<Layer><<<kBlocks, Layer::kThreads, 0, step.stream>>>(input, weights, finish);
}

}  // namespace edgekern::model::device
