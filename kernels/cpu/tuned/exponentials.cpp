// A NaN need not reach a softmax's maximum: it reaches the sum, and so every result.
#include "cpu/tuned/exponentials.h"

#include "cpu/tuned/prelude.h"
#include "simd/math.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// Each pass over a row must wait for the one before, so several short rows take each pass together.
constexpr ptrdiff_t kRowsAtOnce = 8, kCachedFloats = 2048;
// So many vectors are added up plainly, between compensated additions.
constexpr ptrdiff_t kPlainTerms = 8;

// The missing lanes of a partial vector are -infinity, which adds nothing to a softmax.
EDGEKERN_INLINE Floats load_logits(const float* from, ptrdiff_t count) {
  if (kLanes == 1 || count >= kLanes) return Floats::load(from);
  return select(first_lanes(count), load_some(from, count), Floats(-kInfinity));
}

// A sum that carries its rounding error along, since a softmax adds very many small terms to
// one that may be near 1.
class CompensatedSum {
 public:
  EDGEKERN_INLINE void add(Floats term) {
    const Floats corrected = term - error_;
    const Floats next = sum_ + corrected;
    error_ = (next - sum_) - corrected;
    sum_ = next;
  }
  EDGEKERN_INLINE Floats value() const { return sum_; }

 private:
  Floats sum_ = 0.0f, error_ = 0.0f;
};

EDGEKERN_INLINE float peak_of(const float* from, ptrdiff_t size) {
  Floats peaks = -kInfinity;
  for_each_vector(size, [&](ptrdiff_t i, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
    peaks = max(load_logits(from + i, lanes), peaks);
  });
  return reduce_max(peaks);
}

// The natural logarithm of a softmax's sum, which is at least 1 or else NaN. It is written out so
// that a softmax does not link the C library's.
Floats log_of_sum(Floats sum) {
  constexpr uint32_t kRootOfHalf = 0x3f3504f3, kOne = 0x3f800000;
  constexpr float kSeries[] = {2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3, 2.0f};
  // sum = 2^n m, with m between the roots of 1/2 and 2; ln m = 2 atanh((m - 1) / (m + 1)).
  const Vec<uint32_t> n = (sum.as<uint32_t>() - kRootOfHalf) >> 23;
  const Floats m = (sum.as<uint32_t>() - (n << 23)).as<float>();
  const Floats exponent = ((n << 14) + kOne).as<float>() * 512.0f - 512.0f;
  const Floats s = (m - 1.0f) / (m + 1.0f);
  return select(sum == sum, fma(exponent, 0.693147181f, s * polynomial(s * s, kSeries)), sum);
}

}  // namespace

float exponentiate_line(const float* from, float* to, ptrdiff_t size, float peak) {
  CompensatedSum sums;
  for (ptrdiff_t first = 0; first < size; first += kPlainTerms * kLanes) {
    const ptrdiff_t last = lesser(first + kPlainTerms * kLanes, size);
    Floats sum = 0.0f;
    for (ptrdiff_t i = first; i < last; i += kLanes) {
      const Floats term = exp(load_logits(from + i, last - i) - peak);
      if (to) store_some(term, to + i, last - i);
      sum += term;
    }
    sums.add(sum);
  }
  return reduce_sum(sums.value());
}

void softmax_rows(const float* from, float* to, ptrdiff_t size, ptrdiff_t rows, bool logarithm) {
  const ptrdiff_t together = kForSize ? 1 : lesser(kRowsAtOnce, divide_up(kCachedFloats, size));
  for (ptrdiff_t first = 0; first < rows; first += together) {
    const ptrdiff_t count = kForSize ? 1 : lesser(together, rows - first);
    const auto start = [=](ptrdiff_t i) EDGEKERN_INLINE_LAMBDA { return (first + i) * size; };
    float peaks[kRowsAtOnce], sums[kRowsAtOnce];
    for (ptrdiff_t i = 0; i < count; ++i) peaks[i] = peak_of(from + start(i), size);
    for (ptrdiff_t i = 0; i < count; ++i) {
      sums[i] =
          exponentiate_line(from + start(i), logarithm ? nullptr : to + start(i), size, peaks[i]);
    }
    for (ptrdiff_t i = 0; i < count; ++i) {
      const Floats peak = logarithm ? peaks[i] : 0.0f, scale = logarithm ? 1.0f : 1.0f / sums[i];
      const Floats shift = logarithm ? -log_of_sum(sums[i]) : 0.0f;
      map_line((logarithm ? from : to) + start(i), to + start(i), size,
               [=](Floats x) EDGEKERN_INLINE_LAMBDA { return fma(x - peak, scale, shift); });
    }
  }
}

void softmax_columns(const float* from, float* to, ptrdiff_t size, ptrdiff_t stride,
                     ptrdiff_t columns, bool logarithm) {
  for (ptrdiff_t column = 0; column < columns; column += kLanes) {
    const ptrdiff_t lanes = columns - column, end = column + size * stride;
    Floats peak = -kInfinity;
    for (ptrdiff_t i = column; i < end; i += stride) peak = max(load_some(from + i, lanes), peak);

    CompensatedSum sum;
    for (ptrdiff_t i = column; i < end; i += stride) {
      const Floats lowered = load_some(from + i, lanes) - peak, term = exp(lowered);
      store_some(logarithm ? lowered : term, to + i, lanes);
      sum.add(term);
    }
    const Floats scale = logarithm ? 1.0f : 1.0f / sum.value();
    const Floats shift = logarithm ? -log_of_sum(sum.value()) : 0.0f;
    for (ptrdiff_t i = column; i < end; i += stride) {
      store_some(fma(load_some(to + i, lanes), scale, shift), to + i, lanes);
    }
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
