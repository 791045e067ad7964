// Sums, means, products and running sums.
#include <type_traits>

#include "cpu/reduce/float_blocks.h"
#include "cpu/reduce/reducers.h"

namespace edgekern::cpu {
namespace {

using Pair = Complex<double>;
enum class Total { sum, mean, product, running_sum };

double plus(double a, double b) { return a + b; }
double times(double a, double b) { return a * b; }
int64_t plus(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
int64_t times(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}
Pair plus(Pair a, Pair b) { return {a.real + b.real, a.imag + b.imag}; }
Pair times(Pair a, Pair b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

void divide(double& sum, double count) { sum /= count; }
void divide(Pair& sum, double count) { sum = {sum.real / count, sum.imag / count}; }

// Reads at most kBlock elements as if they had been cast to `dtype` first.
template <typename T>
void read_as(ScalarType dtype, const Run& run, T* to) {
  // Where T holds `dtype` exactly, reading is the cast. Integers may wrap later just as well.
  if (dtype == run.dtype || is_integer(dtype) || element_size(dtype) == sizeof(T)) {
    return read(run, to);
  }
  alignas(T) char cast[kBlock * sizeof(T)];
  convert_run(run.dtype, run.data, run.stride, dtype, cast, 1, run.count);
  read_run(dtype, cast, 1, run.count, to);
}

// Adds a block by itself, in two chains, which is both faster and more accurate than one long one.
template <typename T>
T sum_of(const T* values, ptrdiff_t count) {
  if (count == 1) return values[0];
  T even = values[0], odd = values[1];
  for (ptrdiff_t i = 2; i + 1 < count; i += 2) {
    even = plus(even, values[i]);
    odd = plus(odd, values[i + 1]);
  }
  if (count % 2) even = plus(even, values[count - 1]);
  return plus(even, odd);
}

template <typename T>
void accumulate(const Band& band, Total total, ScalarType dtype, T* totals) {
  for (Block block(band); block.next();) {
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      T values[kBlock];
      read_as(dtype, block.run(kInput, i), values);
      if (total == Total::product) {
        T product = totals[i];
        for (ptrdiff_t k = 0; k < block.length(); ++k) product = times(product, values[k]);
        totals[i] = product;
      } else if (total == Total::running_sum) {
        T sum = totals[i];
        for (ptrdiff_t k = 0; k < block.length(); ++k) values[k] = sum = plus(sum, values[k]);
        totals[i] = sum;
        write(block.run(kOutput, i), values);
      } else {
        totals[i] = plus(totals[i], sum_of(values, block.length()));
      }
    }
  }
}

template <typename T>
void total_band(const Band& band, Total total, ScalarType dtype) {
  T totals[kBand], start{};
  if constexpr (std::is_same_v<T, Pair>) {
    start.real = total == Total::product;
  } else {
    start = total == Total::product;
  }
  for (ptrdiff_t i = 0; i < band.width(); ++i) totals[i] = start;
  accumulate(band, total, dtype, totals);
  if (total == Total::running_sum) return;
  if constexpr (!std::is_integral_v<T>) {
    if (total == Total::mean) {
      const auto count = static_cast<double>(band.elements());
      for (ptrdiff_t i = 0; i < band.width(); ++i) divide(totals[i], count);
    }
  }
  write(band.run(kResult), totals);
}

void add_floats(const Band& band, double scale) {
  const auto add_up = EDGEKERN_TUNED(sum_lines);
  double totals[kBand];
  for (ptrdiff_t i = 0; i < band.width(); ++i) totals[i] = 0;
  for (Block block = float_blocks(band); block.next();) {
    float sums[kBand];
    add_up(lines_of(band, block), sums);
    for (ptrdiff_t i = 0; i < band.width(); ++i) totals[i] += static_cast<double>(sums[i]);
  }
  const Run out = band.run(kResult);
  auto* const to = static_cast<float*>(static_cast<void*>(out.data));
  for (ptrdiff_t i = 0; i < out.count; ++i) {
    to[i * out.stride] = static_cast<float>(totals[i] * scale);
  }
}

void reduce(const KernelContext& context, const Tensor& self, DimSet dims, Total total,
            const Tensor& out) {
  const ScalarType dtype = out.dtype();
  const bool adds_floats =
      total <= Total::mean && dtype == ScalarType::Float && self.dtype() == dtype;
  Reduction(self, dims)
      .bind_results(total == Total::running_sum ? kOutput : kResult, out)
      .for_each_band(context, [&](const Band& band) {
        if (adds_floats) {
          add_floats(band, total == Total::mean ? 1 / static_cast<double>(band.elements()) : 1);
        } else if (is_complex(dtype)) {
          total_band<Pair>(band, total, dtype);
        } else if (is_floating(dtype)) {
          total_band<double>(band, total, dtype);
        } else {
          total_band<int64_t>(band, total, dtype);
        }
      });
}

}  // namespace

void sum(const KernelContext& context, const Tensor& self, DimSet dims, const Tensor& out) {
  reduce(context, self, dims, Total::sum, out);
}

void mean(const KernelContext& context, const Tensor& self, DimSet dims, const Tensor& out) {
  reduce(context, self, dims, Total::mean, out);
}

void product(const KernelContext& context, const Tensor& self, DimSet dims, const Tensor& out) {
  reduce(context, self, dims, Total::product, out);
}

void running_sum(const KernelContext& context, const Tensor& self, ptrdiff_t dim,
                 const Tensor& out) {
  reduce(context, self, only_dim(dim), Total::running_sum, out);
}

}  // namespace edgekern::cpu
