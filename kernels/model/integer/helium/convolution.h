// Convolutions and linear layers on Helium: a tile of pixels at a time.
//
// A patch is read in whole vectors. The weights are zero for whatever lies past its end.
#pragma once

#include "model/integer/helium/products.h"
#include "model/integer/helium/windows.h"

namespace edgekern::model::integer {
inline namespace EDGEKERN_SIMD_ISA {
namespace mve {

// What is known of a layer at compile time. `Layer` is that, or void for code that layers share.
template <typename Layer>
struct Tiling {
  static constexpr int kHead = Layer::kHead, kTurn = Layer::kTurn;
  static constexpr int kRight = Layer::kShape.narrowing.right;
  static constexpr bool kIsUnrolled = true;
};

template <>
struct Tiling<void> {
  static constexpr int kHead = 1, kTurn = 1, kRight = 0;
  static constexpr bool kIsUnrolled = false;
};

template <typename Layer, int Pixels>
EDGEKERN_INLINE void convolve_group(const Convolution& layer, int8_t* workspace,
                                    const int8_t* input, const int8_t* weights,
                                    const int32_t* rescales, int8_t* out) {
  using T = Tiling<Layer>;
  const int32_t outputs = layer.outputs / layer.groups, pixels = layer.pixels();
  const int32_t depth = layer.taps() * (layer.inputs / layer.groups), vectors = vectors_for(depth);
  const int32_t turns = (vectors - T::kHead) / (T::kTurn > 0 ? T::kTurn : 1);
  const int32_t patch_bytes = vectors * kVectorBytes;
  const bool is_pointwise = layer.is_pointwise();
  auto* const sums = static_cast<int32_t*>(static_cast<void*>(workspace));
  auto* const copies = reinterpret_cast<int8_t*>(sums + Pixels * kChunk);

  // The last tile is moved back to end with the last pixel.
  const int32_t last = pixels - Pixels;
  Corner corner = Corner::of(layer, input, 0);
  for (int32_t next = 0; next < pixels; next += Pixels) {
    const int32_t first = pixels % Pixels != 0 && next > last ? last : next;
    const int8_t* patches = is_pointwise ? input + first * depth : copies;
    if (!is_pointwise) {
      if (first != next) corner = Corner::of(layer, input, last);
      copy_windows<Layer, Pixels>(layer, corner, copies, patch_bytes);
    } else if (depth != patch_bytes && (last - first) * depth < patch_bytes - depth) {
      // The last vector would pass the end of the input.
      copy(patches, copies, Pixels * depth);
      patches = copies;
    }

    const int8_t* weight = weights;
    const int32_t* rescale = rescales;
    _Pragma("GCC unroll 1") for (int32_t channel = 0; channel < outputs; channel += kChunk) {
      const bool is_whole = outputs % kChunk == 0 || outputs - channel > kChunk;
      const int32_t count = is_whole ? kChunk : outputs % kChunk;
      weight = Products<Pixels, T::kHead, T::kTurn, T::kIsUnrolled>::compute(
          patches, is_pointwise ? depth : patch_bytes, weight, sums, (count + kBlock - 1) / kBlock,
          turns);
      int8_t* results[Pixels];
      EDGEKERN_UNROLL for (int i = 0; i < Pixels; ++i) {
        results[i] = out + (first + i) * layer.pitch + channel;
      }
      requantize<T::kRight>(sums, count, layer.narrowing, rescale, results);
    }
  }
}

template <typename Layer, int Pixels>
EDGEKERN_INLINE void convolve(const Convolution& layer, int8_t* workspace, const int8_t* input,
                              const int8_t* weights, const int32_t* rescales, int8_t* out) {
  const int32_t inputs = layer.inputs / layer.groups, outputs = layer.outputs / layer.groups;
  const int32_t packed = (outputs + kBlock - 1) / kBlock * kBlock;
  const int32_t weight_bytes = packed * vectors_for(layer.taps() * inputs) * kVectorBytes;
  _Pragma("GCC unroll 1") for (int32_t group = 0; group < layer.groups; ++group) {
    convolve_group<Layer, Pixels>(layer, workspace, input + group * inputs,
                                  weights + group * weight_bytes, rescales + 2 * group * packed,
                                  out + group * outputs);
  }
}

template <int Pixels>
EDGEKERN_OUT_OF_LINE void convolve_any(const Convolution& layer, int8_t* workspace,
                                       const int8_t* input, const int8_t* weights,
                                       const int32_t* rescales, int8_t* out) {
  convolve<void, Pixels>(layer, workspace, input, weights, rescales, out);
}

template <typename Layer>
EDGEKERN_INLINE void convolution(const Step&, const int8_t* input, const int8_t* weights,
                                 const int32_t* rescales, int8_t* workspace, int8_t* out) {
  convolve<Layer, Layer::kPixels>(Layer::kShape, workspace, input, weights, rescales, out);
}

template <typename Layer>
EDGEKERN_INLINE void small_convolution(const Step&, const int8_t* input, const int8_t* weights,
                                       const int32_t* rescales, int8_t* workspace, int8_t* out) {
  convolve_any<Layer::kPixels>(Layer::kShape, workspace, input, weights, rescales, out);
}

}  // namespace mve
}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::model::integer
