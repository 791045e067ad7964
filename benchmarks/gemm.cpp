// Float GEMM on one thread, packing included, against the multiply-add peak of the same run.
//
//     gemm [M N K]
//
// Compile this file for the processor it runs on (-march=native), so that the peak uses the widest
// vectors. benchmarks/gemm.py builds and runs it.
#include "cpu/gemm.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "cpu/isa.h"
#include "fma_peak.h"

namespace {

using edgekern::simd::kLanes;

constexpr int kRounds = 500;

// `work` returns how many operations it did.
template <typename Work>
double gigaflops(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  const double operations = work();
  const auto end = std::chrono::steady_clock::now();
  return operations / std::chrono::duration<double, std::nano>(end - start).count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

double best(const std::vector<double>& values) {
  return *std::max_element(values.begin(), values.end());
}

void report(const char* statistic, double rate, double peak) {
  std::printf("%s: %.1f of %.1f GFLOP/s, ratio %.1f%%\n", statistic, rate, peak, 100 * rate / peak);
}

std::vector<float> random_floats(ptrdiff_t count) {
  static std::mt19937 generator;
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(generator);
  return values;
}

bool is_right(const edgekern::cpu::Gemm& problem) {
  for (ptrdiff_t i = 0; i < problem.m; ++i) {
    std::vector<double> row(problem.n);
    for (ptrdiff_t k = 0; k < problem.k; ++k) {
      const double factor = *corner(problem.a, i, k).data;
      for (ptrdiff_t j = 0; j < problem.n; ++j) row[j] += factor * *corner(problem.b, k, j).data;
    }
    for (ptrdiff_t j = 0; j < problem.n; ++j) {
      if (!(std::fabs(*corner(problem.c, i, j).data - row[j]) <= 1e-6 * problem.k)) return false;
    }
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const auto size = [&](int index) { return argc == 4 ? std::atol(argv[index]) : 512; };
  const long m = size(1), n = size(2), k = size(3);
  if ((argc != 1 && argc != 4) || m < 1 || n < 1 || k < 1) {
    std::fprintf(stderr, "usage: gemm [M N K]\n");
    return 2;
  }
  const std::vector<float> a = random_floats(m * k), b = random_floats(k * n);
  std::vector<float> c(m * n), scratch(1 << 18);
  edgekern::KernelContext context(scratch.data(), scratch.size() * sizeof(float));
  const edgekern::cpu::Gemm problem{m, n, k, {a.data(), k, 1}, {b.data(), n, 1}, {c.data(), n, 1},
                                    {}};
  const double operations = 2.0 * m * n * k;

  std::vector<double> peaks, rates;
  for (int round = 0; round < kRounds; ++round) {
    peaks.push_back(gigaflops([&] { return run_peak(std::max(operations, 1e7)); }));
    rates.push_back(gigaflops([&] {
      gemm(context, problem);
      return operations;
    }));
  }
  if (!is_right(problem)) {
    std::fprintf(stderr, "error: the product is wrong\n");
    return 1;
  }
  std::printf("GEMM %ldx%ldx%ld on %s against the peak of %d lanes, %d interleaved rounds\n", m, n,
              k, to_string(edgekern::cpu::active_isa()), kLanes, kRounds);
  report("median", median(rates), median(peaks));
  // Other work on the same core, even another virtual machine's, slows loads more than the peak.
  report("best", best(rates), best(peaks));
}
