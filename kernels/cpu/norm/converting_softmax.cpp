// The output is too coarse to hold the exponentials meanwhile, so they are worked out twice.
#include "cpu/norm/norms.h"
#include "cpu/tuned/exponentials.h"

namespace edgekern::cpu {
namespace {

// Replaces each value with exp(value - peak), and returns their sum.
double exponentiate(float* values, ptrdiff_t count, float peak) {
  return EDGEKERN_TUNED(exponentiate_line)(values, values, count, peak);
}

double exponentiate(double* values, ptrdiff_t count, double peak) {
  double sum = 0;
  for (ptrdiff_t k = 0; k < count; ++k) sum += values[k] = __builtin_exp(values[k] - peak);
  return sum;
}

template <typename T>
void softmax_band(const Band& band, bool logarithm) {
  const auto for_each_run = [&](const auto& visit) {
    for (Block block(band); block.next();) {
      for (ptrdiff_t i = 0; i < band.width(); ++i) {
        T values[kBlock];
        read(block.run(kInput, i), values);
        visit(block, i, values);
      }
    }
  };
  T peaks[kBand];
  double sums[kBand] = {};
  for (T& peak : peaks) peak = -kInfinity;

  for_each_run([&](const Block& block, ptrdiff_t i, const T* values) {
    T peak = peaks[i];
    for (ptrdiff_t k = 0; k < block.length(); ++k) peak = values[k] > peak ? values[k] : peak;
    peaks[i] = peak;
  });
  for_each_run([&](const Block& block, ptrdiff_t i, T* values) {
    sums[i] += exponentiate(values, block.length(), peaks[i]);
  });
  for (ptrdiff_t i = 0; i < band.width(); ++i) {
    sums[i] = logarithm ? __builtin_log(sums[i]) : 1 / sums[i];
  }
  for_each_run([&](const Block& block, ptrdiff_t i, T* values) {
    const T peak = peaks[i], term = static_cast<T>(sums[i]);
    if (logarithm) {
      for (ptrdiff_t k = 0; k < block.length(); ++k) values[k] = values[k] - peak - term;
    } else {
      exponentiate(values, block.length(), peak);
      for (ptrdiff_t k = 0; k < block.length(); ++k) values[k] *= term;
    }
    write(block.run(kOutput, i), values);
  });
}

}  // namespace

void converting_softmax(const KernelContext& context, const Tensor& self, ptrdiff_t dim,
                        bool logarithm, const Tensor& out) {
  const auto run = self.dtype() == ScalarType::Double ? softmax_band<double> : softmax_band<float>;
  Reduction(self, only_dim(dim)).bind(kOutput, out).for_each_band(context, [&](const Band& band) {
    run(band, logarithm);
  });
}

}  // namespace edgekern::cpu
