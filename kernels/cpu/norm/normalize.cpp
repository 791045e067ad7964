// Layer, group and batch norm differ only in which dimensions they reduce.
#include "cpu/norm/norms.h"
#include "cpu/reduce/moments.h"

namespace edgekern::cpu {
namespace {

void apply_to_floats(const Band& band, const double* means, const double* scales) {
  static constexpr float kOne = 1, kZero = 0;
  float narrow_means[kBand], narrow_scales[kBand];
  for (ptrdiff_t i = 0; i < band.width(); ++i) {
    narrow_means[i] = static_cast<float>(means[i]);
    narrow_scales[i] = static_cast<float>(scales[i]);
  }
  const bool along = band.runs_along();
  // Vectors run along the matrices' rows.
  const auto turned = [&](auto matrix) { return along ? matrix : transposed(matrix); };
  for (Block block(band, PTRDIFF_MAX); block.next();) {
    const auto parameter = [&](Operand operand, const float* absent) {
      return turned(band.has(operand) ? block.matrix<const float>(operand)
                                      : Matrix<const float>{absent, 0, 0});
    };
    EDGEKERN_TUNED(normalize_rows)(
        {turned(block.matrix<const float>(kInput)), turned(Matrix<const float>{narrow_means, 1, 0}),
         turned(Matrix<const float>{narrow_scales, 1, 0}), parameter(kWeight, &kOne),
         parameter(kBias, &kZero), turned(block.matrix<float>(kOutput)),
         along ? band.width() : block.length(), along ? block.length() : band.width()});
  }
}

void apply_converting(const Band& band, const double* means, const double* scales) {
  double values[kBlock], weights[kBlock], biases[kBlock];
  for (double& weight : weights) weight = 1;
  for (double& bias : biases) bias = 0;
  for (Block block(band); block.next();) {
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      const auto refresh = [&](Operand operand, double* to) {
        const bool is_stale = i == 0 || band.run(operand).stride != 0;
        if (band.has(operand) && is_stale) read(block.run(operand, i), to);
      };
      refresh(kWeight, weights);
      refresh(kBias, biases);
      read(block.run(kInput, i), values);
      for (ptrdiff_t k = 0; k < block.length(); ++k) {
        values[k] = (values[k] - means[i]) * scales[i] * weights[k] + biases[k];
      }
      write(block.run(kOutput, i), values);
    }
  }
}

void apply(const Band& band, const double* means, const double* scales) {
  const auto suits_vectors = [&](Operand operand) {
    return !band.has(operand) || band.dtype(operand) == ScalarType::Float;
  };
  const bool all_float = suits_vectors(kInput) && suits_vectors(kWeight) && suits_vectors(kBias);
  (all_float ? apply_to_floats : apply_converting)(band, means, scales);
}

// Moves a running statistic towards scale * values.
void follow(const Band& band, const Tensor* statistic, double momentum, const double* values,
            double scale) {
  if (!statistic) return;
  const Run run{statistic->dtype(), element_at(*statistic, band.offset(kResult)), 1, band.width()};
  double running[kBand];
  read(run, running);
  for (ptrdiff_t i = 0; i < run.count; ++i) {
    running[i] = (1 - momentum) * running[i] + momentum * scale * values[i];
  }
  write(run, running);
}

void normalize_band(const Band& band, double epsilon, const RunningStatistics* running) {
  Moments moments(band);
  const auto count = static_cast<double>(band.elements());
  if (running) {
    follow(band, running->mean, running->momentum, moments.means, 1);
    follow(band, running->variance, running->momentum, moments.squares, 1 / (count - 1));
  }
  double* const scales = moments.squares;
  const double per_element = 1 / count;
  for (ptrdiff_t i = 0; i < band.width(); ++i) {
    // PyTorch's batch norm, unlike its others, leaves a constant channel finite without epsilon.
    if (running && epsilon == 0 && scales[i] == 0) continue;
    scales[i] = 1 / __builtin_sqrt(scales[i] * per_element + epsilon);
  }
  write(band.run(kResult), moments.means);
  write(band.run(kSecondResult), scales);
  apply(band, moments.means, scales);
}

}  // namespace

void normalize_with_statistics(const KernelContext& context, Reduction& reduction, double epsilon) {
  reduction.for_each_band(context, [&](const Band& band) {
    double means[kBand], scales[kBand];
    read(band.run(kResult), means);
    read(band.run(kSecondResult), scales);
    for (ptrdiff_t i = 0; i < band.width(); ++i)
      scales[i] = 1 / __builtin_sqrt(scales[i] + epsilon);
    apply(band, means, scales);
  });
}

void normalize(const KernelContext& context, Reduction& reduction, double epsilon) {
  reduction.for_each_band(context,
                          [&](const Band& band) { normalize_band(band, epsilon, nullptr); });
}

void normalize_batch(const KernelContext& context, Reduction& reduction, double epsilon,
                     const RunningStatistics& running) {
  reduction.for_each_band(context,
                          [&](const Band& band) { normalize_band(band, epsilon, &running); });
}

}  // namespace edgekern::cpu
