// Each fold is written once, for a walker that lays either one line or many across the lanes.
#include "cpu/tuned/folds.h"

#include "cpu/tuned/prelude.h"
#include "tile/floats.h"

namespace edgekern::cpu::EDGEKERN_SIMD_ISA {
namespace {

// Up to this length, a line is done sooner without a vector, whose lanes would have to be added up.
constexpr ptrdiff_t kShort = 4;

// Adds term(k) for each k below a short length, without a loop.
template <typename Term>
EDGEKERN_INLINE float short_sum(ptrdiff_t length, const Term& term) {
  float sum = 0;
  EDGEKERN_UNROLL
  for (ptrdiff_t k = 0; k < kShort; ++k) {
    if (k < length) sum += term(k);
  }
  return sum;
}

// The lanes hold neighbouring elements of one line.
struct Along {
  // Calls step(values, their indices). Lanes past the end hold `padding`.
  template <typename Step>
  EDGEKERN_INLINE void for_each(Floats padding, const Step& step) const {
    Floats indices = Floats::iota();
    for_each_vector(length, [&](ptrdiff_t i, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
      const Floats x = load_some(from + i, lanes);
      step(lanes == kLanes ? x : select(first_lanes(lanes), x, padding), indices);
      indices += float{kLanes};
    });
  }

  // These leave each line's result in all of that line's lanes.
  EDGEKERN_INLINE Floats sum(Floats lanes) const { return reduce_sum(lanes); }
  EDGEKERN_INLINE Floats greatest(Floats lanes) const { return reduce_max(lanes); }

  EDGEKERN_INLINE void store(Floats result, float* to) const { to[line] = result[0]; }

  const float* from;
  ptrdiff_t length, line;
};

// Each lane holds another line.
struct Across {
  template <typename Step>
  EDGEKERN_INLINE void for_each(Floats, const Step& step) const {
    Floats index = 0.0f;
    for (ptrdiff_t i = 0; i < length; ++i, index += 1.0f) {
      step(load_some(from + i * stride, lanes), index);
    }
  }

  EDGEKERN_INLINE Floats sum(Floats values) const { return values; }
  EDGEKERN_INLINE Floats greatest(Floats values) const { return values; }
  EDGEKERN_INLINE void store(Floats result, float* to) const {
    store_some(result, to + line, lanes);
  }

  const float* from;
  ptrdiff_t length, stride, line, lanes;
};

template <typename Fold>
EDGEKERN_INLINE void fold_lines(const Lines lines, const Fold& fold) {
  const Matrix<const float> values = lines.values;
  if (kLanes > 1 && values.column_stride == 1) {
    for (ptrdiff_t i = 0; i < lines.count; ++i)
      fold(Along{corner(values, i, 0).data, lines.length, i});
    return;
  }
  for_each_vector(lines.count, [&](ptrdiff_t i, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
    fold(Across{corner(values, i, 0).data, lines.length, values.column_stride, i, lanes});
  });
}

template <typename Walker>
EDGEKERN_INLINE Floats sum_of(const Walker& walker) {
  Floats sum = 0.0f;
  walker.for_each(0.0f, [&](Floats x, Floats) EDGEKERN_INLINE_LAMBDA { sum += x; });
  return walker.sum(sum);
}

}  // namespace

void sum_lines(const Lines& lines, float* sums) {
  if (kLanes > 1 && lines.values.column_stride == 1 && lines.length <= kShort) {
    for (ptrdiff_t line = 0; line < lines.count; ++line) {
      const float* const from = corner(lines.values, line, 0).data;
      sums[line] = short_sum(lines.length, [=](ptrdiff_t k) { return from[k]; });
    }
    return;
  }
  fold_lines(lines,
             [=](auto walker) EDGEKERN_INLINE_LAMBDA { walker.store(sum_of(walker), sums); });
}

void spreads_of_lines(const Lines& lines, float* pivots, float* residues, float* squares) {
  const Floats count = static_cast<float>(lines.length);
  fold_lines(lines, [=](auto walker) EDGEKERN_INLINE_LAMBDA {
    // A product with 1 / count could be fused into x - pivot, and so differ from the stored pivot.
    const Floats pivot = sum_of(walker) / count;
    Floats residue = 0.0f, square = 0.0f;
    walker.store(pivot, pivots);
    walker.for_each(pivot, [&](Floats x, Floats) EDGEKERN_INLINE_LAMBDA {
      residue += x - pivot;
      square = fma(x - pivot, x - pivot, square);
    });
    walker.store(walker.sum(residue), residues);
    walker.store(walker.sum(square), squares);
  });
}

void extremes_of_lines(const Lines& lines, bool least, float* values, float* indices) {
  const Floats sign = least ? -1.0f : 1.0f, worst = sign * -kInfinity;
  fold_lines(lines, [=](auto walker) EDGEKERN_INLINE_LAMBDA {
    Floats peak = -kInfinity, nan_or_zero = 0.0f;
    walker.for_each(worst, [&](Floats x, Floats) EDGEKERN_INLINE_LAMBDA {
      peak = max(x * sign, peak);
      nan_or_zero = select(x == x, nan_or_zero, x);
    });
    const Floats best = (walker.greatest(peak) - walker.sum(nan_or_zero)) * sign;
    walker.store(best, values);
    if (!indices) return;

    Floats negated_index = -kInfinity;
    walker.for_each(worst, [&](Floats x, Floats index) EDGEKERN_INLINE_LAMBDA {
      const Floats if_nan = select(x == x, Floats(-kInfinity), -index);
      negated_index = max(select(x == best, -index, if_nan), negated_index);
    });
    walker.store(-walker.greatest(negated_index), indices);
  });
}

int32_t extreme_of_ints(const int32_t* values, ptrdiff_t count, bool least) {
  // Complements come in the opposite order.
  const int32_t flip = least ? -1 : 0;
  Vec<int32_t> peaks = INT32_MIN;
  ptrdiff_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Vec<int32_t> x = Vec<int32_t>::load(values + i) ^ flip;
    peaks = select(x > peaks, x, peaks);
  }
  ptrdiff_t peak = INT32_MIN;
  for (int lane = 0; i > 0 && lane < kLanes; ++lane) peak = greater(peak, peaks[lane]);
  for (; i < count; ++i) peak = greater(peak, values[i] ^ flip);
  return static_cast<int32_t>(peak) ^ flip;
}

void distances_to_lines(const Lines& lines, const float* origin, float p, float* distances) {
  const bool euclidean = p == 2, needs_powers = !euclidean && p != 1;
  for (ptrdiff_t line = 0; line < lines.count; ++line) {
    const float* const point = corner(lines.values, line, 0).data;
    float total;
    if (kLanes > 1 && lines.length <= kShort && !needs_powers) {
      total = short_sum(lines.length, [=](ptrdiff_t k) {
        const float gap = point[k] - origin[k];
        return euclidean ? gap * gap : __builtin_fabsf(gap);
      });
    } else {
      Floats sum = 0.0f;
      for_each_vector(lines.length, [&](ptrdiff_t i, ptrdiff_t lanes) EDGEKERN_INLINE_LAMBDA {
        const Floats gap = abs(load_some(point + i, lanes) - load_some(origin + i, lanes));
        sum = needs_powers ? sum + tile::floats::exp2(p * tile::floats::log2(gap))
                           : fma(gap, euclidean ? gap : 1.0f, sum);
      });
      total = reduce_sum(sum);
    }
    distances[line] = total;
  }
  if (euclidean) {
    map_line(distances, distances, lines.count,
             [](Floats x) EDGEKERN_INLINE_LAMBDA { return tile::floats::sqrt(x); });
  }
}

}  // namespace edgekern::cpu::EDGEKERN_SIMD_ISA
