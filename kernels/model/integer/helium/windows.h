// Copies the windows of a convolution into patches, where each is one run of bytes.
#pragma once

#include <type_traits>

#include "model/integer/helium/instructions.h"
#include "model/integer/plain.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace mve {

// Copies that are unrolled hold at most so many vectors.
constexpr int kMostCopies = 40;

constexpr int32_t vectors_for(int32_t bytes) { return (bytes + kVectorBytes - 1) / kVectorBytes; }

// Whether each row of a window is one run of bytes.
constexpr bool has_runs(const Convolution& layer) {
  return layer.groups == 1 && layer.x.dilation == 1;
}

// Copies any window. `image` points to the group's first channel.
EDGEKERN_OUT_OF_LINE void copy_window(const Convolution& layer, const int8_t* image, int32_t top,
                                      int32_t left, int8_t* patch) {
  const Axis y = layer.y, x = layer.x;
  const int32_t pitch = layer.inputs, inputs = pitch / layer.groups, line = x.taps * inputs;
  // Taps that are copied together.
  const int32_t width = has_runs(layer) ? x.taps : 1;
  fill(splat_s8(layer.input_zero), patch, y.taps * line);
  for (int32_t tap = 0; tap < x.taps; tap += width, left += x.dilation) {
    const int32_t first = left > 0 ? left : 0;
    const int32_t bytes = ((left + width < x.input ? left + width : x.input) - first) * inputs;
    if (bytes <= 0) continue;
    int8_t* to = patch + (tap + first - left) * inputs;
    for (int32_t i = y.taps, row = top; i != 0; --i, row += y.dilation, to += line) {
      if (static_cast<uint32_t>(row) >= static_cast<uint32_t>(y.input)) continue;
      copy(image + (row * x.input + first) * pitch, to, bytes);
    }
  }
}

// The corner of an output pixel's window.
struct Corner {
  const int8_t* image;
  int32_t top, left;

  static EDGEKERN_INLINE Corner of(const Convolution& layer, const int8_t* input, int32_t pixel) {
    const int32_t rows = pixel / layer.x.output, images = rows / layer.y.output;
    return {input + images * layer.y.input * layer.x.input * layer.inputs,
            rows % layer.y.output * layer.y.stride - layer.y.padding,
            pixel % layer.x.output * layer.x.stride - layer.x.padding};
  }

  // Not past the end of a row.
  EDGEKERN_INLINE void advance(const Convolution& layer, int32_t pixels) {
    left += pixels * layer.x.stride;
    if (left != layer.x.output * layer.x.stride - layer.x.padding) return;
    left = -layer.x.padding;
    top += layer.y.stride;
    if (layer.batch == 1 || top != layer.y.output * layer.y.stride - layer.y.padding) return;
    top = -layer.y.padding;
    image += layer.y.input * layer.x.input * layer.inputs;
  }
};

// Copies the next `Count` windows in whole vectors, if all those lie side by side in the image.
// It may overrun the last patch by a vector.
template <typename Layer, int Count>
EDGEKERN_INLINE bool copy_inner_windows(Corner& corner, int8_t* to) {
  static constexpr Convolution kLayer = Layer::kShape;
  static constexpr Axis y = kLayer.y, x = kLayer.x;
  constexpr int32_t kRun = x.taps * kLayer.inputs, kVectors = vectors_for(kRun);
  if constexpr (!has_runs(kLayer) || Count * y.taps * kVectors > kMostCopies) {
    return false;
  } else {
    constexpr int32_t kLine = x.input * kLayer.inputs, kAcross = x.stride * kLayer.inputs;
    constexpr int32_t kLastTop = y.input - 1 - (y.taps - 1) * y.dilation;
    constexpr int32_t kLastLeft = x.input - x.taps - (Count - 1) * x.stride;
    constexpr int32_t kLastOffset =
        (kLastTop + 1) * kLine - (Count - 1) * kAcross - kVectors * kVectorBytes;
    const auto [image, top, left] = corner;
    if (top < 0 || top > kLastTop || left < 0 || left > kLastLeft) return false;
    const int32_t offset = top * kLine + left * kLayer.inputs;
    if (kRun % kVectorBytes != 0 && offset > kLastOffset) return false;

    // Each row starts where the last vector of the one before did, plus one of these steps.
    constexpr int32_t kWhole = (kVectors - 1) * kVectorBytes, kDown = y.dilation * kLine;
    constexpr int32_t kGap = vectors_for(y.taps * kRun) * kVectorBytes - y.taps * kRun;
    const int8_t* from = image + offset;
    repeat<Count * y.taps>([&](auto row) EDGEKERN_INLINE_LAMBDA {
      repeat<kVectors - 1>(
          [&](auto) EDGEKERN_INLINE_LAMBDA { store<kVectorBytes>(load<kVectorBytes>(from), to); });
      constexpr bool kIsLast = (decltype(row)::value + 1) % y.taps == 0;
      constexpr int32_t kStep = kIsLast ? kAcross - (y.taps - 1) * kDown : kDown;
      store<kRun - kWhole + kIsLast * kGap>(load<kStep - kWhole>(from), to);
    });
    corner.advance(kLayer, Count);
    return true;
  }
}

// Copies the next `Count` windows, each to whole vectors. `Layer` is void in shared code.
template <typename Layer, int Count>
EDGEKERN_INLINE void copy_windows(const Convolution& layer, Corner& corner, int8_t* patch,
                                  int32_t patch_bytes) {
  constexpr bool kIsKnown = !std::is_void_v<Layer>;
  if constexpr (kIsKnown && Count > 1) {
    if (copy_inner_windows<Layer, Count>(corner, patch)) return;
  }
  _Pragma("GCC unroll 1") for (int i = 0; i < Count; ++i, patch += patch_bytes) {
    if constexpr (kIsKnown) {
      if (copy_inner_windows<Layer, 1>(corner, patch)) continue;
    }
    copy_window(layer, corner.image, corner.top, corner.left, patch);
    corner.advance(layer, 1);
  }
}

}  // namespace mve
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
