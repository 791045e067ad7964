// What each integer layer is. A routine finds its record in `Layer::kShape`: it may specialise on
// that, or hand it to code that several layers share.
//
// All tensors are int8, and aligned only to a byte. Nothing may be read or written outside them.
#pragma once

#include <cstdint>

namespace edgekern::model::integer {

struct Axis {
  // `padding` lies before the first input. What lies after the last follows from `output`.
  int32_t input, output, taps, stride, dilation, padding;

  // Whether each output reads the one input at its own place.
  constexpr bool is_identity() const {
    return input == output && taps == 1 && stride == 1 && padding == 0;
  }
};

// The part of a requantization that all channels share. See arithmetic.h.
struct Narrowing {
  int32_t left, right, low, high;
};

// [batch, y.input, x.input, inputs] to [batch, y.output, x.output, outputs]. A pointwise
// convolution or a linear layer is one row of pixels.
struct Convolution {
  int32_t batch;
  Axis y, x;
  // Bytes from one pixel of the output to the next.
  int32_t pitch;
  int32_t inputs, outputs, groups;
  // What the padding reads as.
  int32_t input_zero;
  Narrowing narrowing;

  constexpr int32_t pixels() const { return batch * y.output * x.output; }
  constexpr int32_t taps() const { return y.taps * x.taps; }
  constexpr bool is_pointwise() const { return groups == 1 && y.is_identity() && x.is_identity(); }
};

// Its windows come as `spans`: for each row of the output and then each column, the first input
// that it reads, and how many.
struct Pool {
  int32_t batch;
  Axis y, x;
  int32_t pitch, channels;
  // 1 if each pixel of an image has its own multiplier and offset, and 0 if all share one pair.
  int32_t rescale_step;
  Narrowing narrowing;
};

// out = clamp((a * first + b * second + offset) >> right, low, high). The factors fit an int16.
// `out` may be `a` or `b`.
struct Add {
  int32_t count;
  int32_t first, second, offset, right, low, high;
};

// Floats of [batch, planes, pixels] to [batch, pixels, planes].
struct Quantize {
  int32_t batch, planes, pixels;
  float inverse_scale;
  int32_t zero, low, high;
};

}  // namespace edgekern::model::integer
