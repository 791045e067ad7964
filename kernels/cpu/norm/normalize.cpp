// Layer, group and batch norm differ only in which dimensions they reduce.
#include "cpu/norm/norms.h"
#include "cpu/reduce/moments.h"

namespace edgekern::cpu {
namespace {

constexpr float kOne = 1, kZero = 0;

void apply_to_floats(const Band& band, const float* means, const float* scales) {
  const bool along = band.runs_along();
  // Vectors run along the matrices' rows.
  const auto turned = [&](auto matrix) { return along ? matrix : transposed(matrix); };
  for (Block block(band, PTRDIFF_MAX); block.next();) {
    const auto parameter = [&](Operand operand, const float* absent) {
      return turned(band.has(operand) ? block.matrix<const float>(operand)
                                      : Matrix<const float>{absent, 0, 0});
    };
    EDGEKERN_TUNED(normalize_rows)(
        {turned(block.matrix<const float>(kInput)), turned(Matrix<const float>{means, 1, 0}),
         turned(Matrix<const float>{scales, 1, 0}), parameter(kWeight, &kOne),
         parameter(kBias, &kZero), turned(block.matrix<float>(kOutput)),
         along ? band.width() : block.length(), along ? block.length() : band.width()});
  }
}

// The weights or the biases for one result in a block.
template <typename T>
struct Parameters {
  static constexpr ptrdiff_t kMost = 512 / sizeof(T);

  Parameters(Operand operand, T absent) : operand(operand) { values[0] = absent; }

  // Reads no more than differs, along the line and from the last result.
  void move_to(const Band& band, const Block& block, ptrdiff_t result) {
    if (!band.has(operand) || (result > 0 && band.run(operand).stride == 0)) return;
    Run run = block.run(operand, result);
    step = run.stride != 0;
    if (step == 0) run.count = 1;
    read(run, values);
  }

  Operand operand;
  ptrdiff_t step = 0;
  T values[kMost];
};

void normalize_line(float* values, ptrdiff_t count, const float& mean, const float& scale,
                    const Parameters<float>& weights, const Parameters<float>& biases) {
  EDGEKERN_TUNED(normalize_rows)({{values, 0, 1},
                                  {&mean},
                                  {&scale},
                                  {weights.values, 0, weights.step},
                                  {biases.values, 0, biases.step},
                                  {values, 0, 1},
                                  1,
                                  count});
}

void normalize_line(double* values, ptrdiff_t count, double mean, double scale,
                    const Parameters<double>& weights, const Parameters<double>& biases) {
  for (ptrdiff_t k = 0; k < count; ++k) {
    values[k] = (values[k] - mean) * scale * weights.values[k * weights.step] +
                biases.values[k * biases.step];
  }
}

template <typename T>
void apply_converting(const Band& band, const T* means, const T* scales) {
  Parameters<T> weights(kWeight, kOne), biases(kBias, kZero);
  T values[Parameters<T>::kMost];
  for (Block block(band, Parameters<T>::kMost); block.next();) {
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      weights.move_to(band, block, i);
      biases.move_to(band, block, i);
      read(block.run(kInput, i), values);
      normalize_line(values, block.length(), means[i], scales[i], weights, biases);
      write(block.run(kOutput, i), values);
    }
  }
}

void apply(const Band& band, const double* means, const double* scales) {
  if (band.dtype(kInput) == ScalarType::Double) return apply_converting(band, means, scales);
  float narrow_means[kBand], narrow_scales[kBand];
  for (ptrdiff_t i = 0; i < band.width(); ++i) {
    narrow_means[i] = static_cast<float>(means[i]);
    narrow_scales[i] = static_cast<float>(scales[i]);
  }
  const auto is_float = [&](Operand operand) {
    return !band.has(operand) || band.dtype(operand) == ScalarType::Float;
  };
  const bool all_float = is_float(kInput) && is_float(kWeight) && is_float(kBias);
  (all_float ? apply_to_floats : apply_converting<float>)(band, narrow_means, narrow_scales);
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
