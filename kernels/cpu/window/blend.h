// Makes output pixels of weighted input pixels, for any dtype and layout.
#pragma once

#include "cpu/tuned/blend.h"
#include "cpu/window/images.h"

namespace edgekern::cpu {

// The most channels that a blend's strip may have.
inline constexpr ptrdiff_t kBlendChannels = 64;

// Works on all channels of a strip at once, in T: float, double or int64_t.
template <typename T>
class Blend {
 public:
  Blend(const Images& in, const Images& out, const Strip& strip)
      : in_(in),
        out_(out),
        from_(in.address(strip.image, strip.channels.first, 0, 0)),
        to_(out.address(strip.image, strip.channels.first, 0, 0)),
        channels_(length(strip.channels)) {}

  void add(ptrdiff_t y, ptrdiff_t x, T weight) {
    if (waiting_ == kTaps) gather();
    taps_[waiting_++] = {y * in_.row_stride + x * in_.column_stride, weight};
  }

  void divide(T divisor);

  // Writes the sum, rounded if the output is Byte, and starts a new one.
  void store(ptrdiff_t y, ptrdiff_t x);

 private:
  static constexpr ptrdiff_t kTaps = 16;

  // Adds the waiting taps to the sums.
  void gather();
  // Adds them to the sums and writes those to `to`, if the input is Float. Else returns false.
  bool blend_floats(void* to, ptrdiff_t stride) const;

  const Images &in_, &out_;
  const char* from_;
  char* to_;
  ptrdiff_t channels_, waiting_ = 0;
  bool has_sums_ = false;
  Tap<T> taps_[kTaps];
  T sums_[kBlendChannels];
};

}  // namespace edgekern::cpu
