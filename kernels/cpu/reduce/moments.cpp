// Each block is read twice: for a rough mean, and then for the distances from it. Blocks are joined
// in double precision by the pairwise update of Chan, Golub and LeVeque.
#include "cpu/reduce/moments.h"

#include "cpu/reduce/float_lines.h"
#include "cpu/reduce/reducers.h"

namespace edgekern::cpu {
namespace {

// The real (0) or imaginary (1) parts of a complex run. A real run stays.
Run part_of(const Run& run, int part) {
  if (!is_complex(run.dtype)) return run;
  const ScalarType dtype = real_dtype(run.dtype);
  return {dtype, run.data + static_cast<size_t>(part) * element_size(dtype), 2 * run.stride,
          run.count};
}

class Joiner {
 public:
  Joiner(const Block& block, Moments& moments)
      : moments_(moments),
        before_(static_cast<double>(block.position())),
        per_element_(1 / static_cast<double>(block.length())),
        share_(1 / (1 + before_ * per_element_)) {}

  // `residue` and `squares` add up the block's distances from `pivot`, and their squares.
  void join(ptrdiff_t result, double pivot, double residue, double squares) const {
    const double correction = residue * per_element_;
    const double gap = pivot + correction - moments_.means[result];
    if (!__builtin_isfinite(gap)) {
      // An infinite mean stays so, where the update would make it NaN.
      moments_.means[result] += pivot;
      moments_.squares[result] = __builtin_nan("");
      return;
    }
    const double spread = squares - residue * correction;
    moments_.means[result] += gap * share_;
    moments_.squares[result] += (spread < 0 ? 0 : spread) + before_ * share_ * gap * gap;
  }

 private:
  Moments& moments_;
  double before_, per_element_, share_;
};

void measure_floats(const Band& band, Moments& moments) {
  const auto measure = EDGEKERN_TUNED(spreads_of_lines);
  for (FloatLines input(band); input.next();) {
    float pivots[kBand], residues[kBand], squares[kBand];
    measure(input.lines(), pivots, residues, squares);
    const Joiner joiner(input.block(), moments);
    for (ptrdiff_t i = 0; i < input.lines().count; ++i) {
      joiner.join(input.first() + i, pivots[i], residues[i], squares[i]);
    }
  }
}

void measure_numbers(const Band& band, int part, Moments& moments) {
  for (Block block(band); block.next();) {
    const Joiner joiner(block, moments);
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      double values[kBlock], pivot = 0, residue = 0, squares = 0;
      read(part_of(block.run(kInput, i), part), values);
      for (ptrdiff_t k = 0; k < block.length(); ++k) pivot += values[k];
      pivot /= static_cast<double>(block.length());
      for (ptrdiff_t k = 0; k < block.length(); ++k) {
        residue += values[k] - pivot;
        squares += (values[k] - pivot) * (values[k] - pivot);
      }
      joiner.join(i, pivot, residue, squares);
    }
  }
}

void write_variances(const Band& band, double correction) {
  const double freedom = static_cast<double>(band.elements()) - correction;
  const double nan_if_empty = band.elements() > 0 ? 0 : __builtin_nan("");
  const double scale = 1 / (freedom < 0 ? 0 : freedom) + nan_if_empty;
  double variances[kBand] = {};
  for (int part = 0; part <= is_complex(band.dtype(kInput)); ++part) {
    Moments moments(band, part);
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      variances[i] += moments.squares[i] * scale;
      moments.means[i] += nan_if_empty;
    }
    if (band.has(kSecondResult)) write(part_of(band.run(kSecondResult), part), moments.means);
  }
  write(band.run(kResult), variances);
}

}  // namespace

Moments::Moments(const Band& band, int part) {
  for (ptrdiff_t i = 0; i < band.width(); ++i) means[i] = squares[i] = 0;
  if (fits_float(band.dtype(kInput))) {
    measure_floats(band, *this);
  } else {
    measure_numbers(band, part, *this);
  }
}

void variance(const KernelContext& context, const Tensor& self, DimSet dims, double correction,
              const Tensor& out, const Tensor* means) {
  Reduction reduction(self, dims);
  reduction.bind_results(kResult, out);
  if (means) reduction.bind_results(kSecondResult, *means);
  reduction.for_each_band(context, [&](const Band& band) { write_variances(band, correction); });
}

}  // namespace edgekern::cpu
