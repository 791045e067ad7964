// What convolutions and pools share: a window that slides over a channels-last image.
//
// Their kernels take a `Layer`, a generated struct of constants. Each has these:
//   kBatch, kInputs, kOutputs   images, and channels before and after
//   kPitch                      floats from one pixel of the output to the next
//   kY, kX                      the two axes. A sequence is an image of one column.
// Rows are numbered through the whole batch.
#pragma once

#include <cstddef>

#include "model/step.h"
#include "model/tile.h"

#define EDGEKERN_UNROLL_WINDOW _Pragma("GCC unroll 256")

namespace edgekern::model {
inline namespace EDGEKERN_SIMD_ISA {

constexpr ptrdiff_t greater(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
constexpr ptrdiff_t parts_of(ptrdiff_t count, ptrdiff_t size) { return (count + size - 1) / size; }

// [first, last)
struct Range {
  ptrdiff_t first, last;
};

struct Axis {
  // `padding` lies before the first input. What lies after the last follows from `output`.
  ptrdiff_t input, output, taps, stride, dilation, padding;

  // From the first input that so many neighbouring outputs read, to the last.
  constexpr ptrdiff_t span(ptrdiff_t outputs) const {
    return (outputs - 1) * stride + (taps - 1) * dilation + 1;
  }

  constexpr ptrdiff_t origin(ptrdiff_t at) const { return at * stride - padding; }

  constexpr Range inputs_of(Range outputs) const {
    return {greater(origin(outputs.first), 0), lesser(span(outputs.last) - padding, input)};
  }

  // Whether the input at `offset` from the origin of a tile is in the image. Tiles start at
  // multiples of `tile`. This folds to true for the offsets that no tile takes outside.
  EDGEKERN_INLINE constexpr bool holds(ptrdiff_t start, ptrdiff_t offset, ptrdiff_t tile) const {
    const ptrdiff_t at = origin(start) + offset, last = (output - 1) / tile * tile;
    return (offset >= padding || at >= 0) && (origin(last) + offset < input || at < input);
  }

  // Likewise, whether there is an output at `offset` from the start of a tile.
  EDGEKERN_INLINE constexpr bool gives(ptrdiff_t start, ptrdiff_t offset, ptrdiff_t tile) const {
    return offset <= (output - 1) % tile || start + offset < output;
  }
};

// An image with rows of `Length` floats. With `Kept` above 0, a ring of its latest rows.
template <typename T, ptrdiff_t Length, ptrdiff_t Kept = 0>
struct Rows {
  T* data;

  EDGEKERN_INLINE T* operator[](ptrdiff_t row) const {
    if constexpr (Kept > 0) row = static_cast<ptrdiff_t>(static_cast<size_t>(row) % Kept);
    return data + row * Length;
  }
};

// A thread's work: rows or tiles of the image, and panels or vectors of the channels.
struct Part {
  Range places, channels;
};

enum class Split { kNone, kPlaces, kChannels };

// Calls body(part, scratch) for each thread. A kernel's kPlaces go out in multiples of its kUnit.
template <typename Kernel, Split How, typename Body>
EDGEKERN_INLINE void share_image(const Step& step, const Body& body) {
  constexpr ptrdiff_t kPlaces = Kernel::kPlaces, kUnit = Kernel::kUnit;
  constexpr ptrdiff_t kChannels = Kernel::kChannelParts;
  constexpr ptrdiff_t kUnits = How == Split::kPlaces     ? parts_of(kPlaces, kUnit)
                               : How == Split::kChannels ? kChannels
                                                         : 1;
  share(step, kUnits, 1, [&](ptrdiff_t first, ptrdiff_t last, char* scratch) {
    Part part{{0, kPlaces}, {0, kChannels}};
    if (How == Split::kPlaces) part.places = {first * kUnit, lesser(last * kUnit, kPlaces)};
    if (How == Split::kChannels) part.channels = {first, last};
    body(part, reinterpret_cast<float*>(scratch));
  });
}

// Calls visit(channel, lanes) for a range of the vectors that hold `Channels` channels.
template <ptrdiff_t Channels, typename Visit>
EDGEKERN_INLINE void for_each_channel_vector(Range vectors, const Visit& visit) {
  constexpr ptrdiff_t kWhole = Channels / kLanes;
  if constexpr (kWhole > 0) {
    for (ptrdiff_t vector = vectors.first; vector < lesser(vectors.last, kWhole); ++vector) {
      visit(vector * kLanes, kLanes);
    }
  }
  if constexpr (Channels % kLanes > 0) {
    if (vectors.last > kWhole) visit(kWhole * kLanes, static_cast<int>(Channels % kLanes));
  }
}

// Fetches the weights that come next, `Step` floats at a time, while the present ones are reused.
template <ptrdiff_t Step>
struct Prefetcher {
  // Not a pointer, since it runs past the end of the weights.
  uintptr_t next;

  explicit Prefetcher(const float* present, ptrdiff_t floats)
      : next(reinterpret_cast<uintptr_t>(present + floats)) {}

  EDGEKERN_INLINE void advance() {
    EDGEKERN_UNROLL
    for (size_t byte = 0; byte < Step * sizeof(float); byte += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(next + byte), 0, 2);
    }
    next += Step * sizeof(float);
  }
};

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model
