#include "cpu/window/blend.h"

#include <type_traits>

#include "cpu/convert.h"

namespace edgekern::cpu {
namespace {

template <typename T>
T multiply_add(T a, T b, T c) {
  if constexpr (std::is_integral_v<T>) {
    using Wrapping = std::make_unsigned_t<T>;
    return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b) +
                          static_cast<Wrapping>(c));
  } else {
    return a * b + c;
  }
}

}  // namespace

template <typename T>
bool Blend<T>::blend_floats([[maybe_unused]] void* to, [[maybe_unused]] ptrdiff_t stride) const {
  if constexpr (std::is_same_v<T, float>) {
    if (in_.dtype == ScalarType::Float) {
      const auto* const from = static_cast<const float*>(static_cast<const void*>(from_));
      EDGEKERN_TUNED(blend_lines)({from, in_.channel_stride, channels_, taps_, waiting_},
                                  has_sums_ ? sums_ : nullptr, static_cast<float*>(to), stride);
      return true;
    }
  }
  return false;
}

template <typename T>
void Blend<T>::gather() {
  if (!blend_floats(sums_, 1)) {
    for (ptrdiff_t c = 0; !has_sums_ && c < channels_; ++c) sums_[c] = 0;
    for (ptrdiff_t i = 0; i < waiting_; ++i) {
      T values[kBlendChannels];
      const Tap<T> tap = taps_[i];
      read_run(in_.dtype, from_ + tap.offset * in_.bytes, in_.channel_stride, channels_, values);
      for (ptrdiff_t c = 0; c < channels_; ++c)
        sums_[c] = multiply_add(values[c], tap.weight, sums_[c]);
    }
  }
  waiting_ = 0;
  has_sums_ = true;
}

template <typename T>
void Blend<T>::divide(T divisor) {
  gather();
  for (ptrdiff_t c = 0; c < channels_; ++c) {
    // The least integer over -1 would trap.
    sums_[c] = divisor == -1 ? multiply_add<T>(sums_[c], -1, 0) : sums_[c] / divisor;
  }
}

template <typename T>
void Blend<T>::store(ptrdiff_t y, ptrdiff_t x) {
  char* const to = to_ + out_.offset(0, 0, y, x) * out_.bytes;
  if (!blend_floats(to, out_.channel_stride)) {
    gather();
    if (out_.dtype == ScalarType::Byte) {
      for (ptrdiff_t c = 0; c < channels_; ++c) sums_[c] += static_cast<T>(0.5);
    }
    write_run(out_.dtype, to, out_.channel_stride, channels_, sums_);
  }
  waiting_ = 0;
  has_sums_ = false;
}

template class Blend<float>;
template class Blend<double>;
template class Blend<int64_t>;

}  // namespace edgekern::cpu
