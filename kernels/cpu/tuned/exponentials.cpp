#include "cpu/tuned/exponentials.h"

#include "cpu/tuned/prelude.h"
#include "simd/math.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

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

}  // namespace

// A NaN need not reach the maximum: it reaches the sum, and so every result.
void softmax_line(const float* from, float* to, ptrdiff_t size) {
  Floats peaks = -kInfinity;
  for (ptrdiff_t i = 0; i < size; i += kLanes) peaks = max(load_logits(from + i, size - i), peaks);
  const Floats peak = reduce_max(peaks);

  CompensatedSum sums;
  for (ptrdiff_t i = 0; i < size; i += kLanes) {
    const Floats term = exp(load_logits(from + i, size - i) - peak);
    store_some(term, to + i, size - i);
    sums.add(term);
  }
  const Floats scale = 1.0f / reduce_sum(sums.value());
  map_line(to, to, size, [=](Floats term) EDGEKERN_INLINE_LAMBDA { return term * scale; });
}

void softmax_columns(const float* from, float* to, ptrdiff_t size, ptrdiff_t stride,
                     ptrdiff_t columns) {
  for (ptrdiff_t column = 0; column < columns; column += kLanes) {
    const ptrdiff_t lanes = columns - column, end = column + size * stride;
    Floats peak = -kInfinity;
    for (ptrdiff_t i = column; i < end; i += stride) peak = max(load_some(from + i, lanes), peak);

    CompensatedSum sum;
    for (ptrdiff_t i = column; i < end; i += stride) {
      const Floats term = exp(load_some(from + i, lanes) - peak);
      store_some(term, to + i, lanes);
      sum.add(term);
    }
    const Floats scale = 1.0f / sum.value();
    for (ptrdiff_t i = column; i < end; i += stride) {
      store_some(load_some(to + i, lanes) * scale, to + i, lanes);
    }
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
