// Sums, means, products and running sums.
#include <type_traits>

#include "cpu/checks.h"
#include "cpu/reduce/float_lines.h"
#include "cpu/reduce/reducers.h"
#include "cpu/resources.h"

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

// At most kBlock elements as if they had been cast to `dtype` first, perhaps in `buffer`.
template <typename T>
const T* cast_array(ScalarType dtype, Run run, T* buffer) {
  alignas(T) char cast[kBlock * sizeof(T)];
  // Where T is `dtype`, reading is the cast. Integers may wrap later just as well.
  if (dtype != run.dtype && !is_integer(dtype) && element_size(dtype) != sizeof(T)) {
    convert_run(run.dtype, run.data, run.stride, dtype, cast, 1, run.count);
    run = {dtype, cast, 1, run.count};
  } else if constexpr (!std::is_same_v<T, Pair>) {
    return array_of(run, buffer);
  }
  read(run, buffer);
  return buffer;
}

// Adds a block by itself, in four chains, which is both faster and more accurate than one long one.
template <typename T>
T sum_of(const T* values, ptrdiff_t count) {
  T a{}, b{}, c{}, d{};
  for (; count >= 4; count -= 4, values += 4) {
    a = plus(a, values[0]);
    b = plus(b, values[1]);
    c = plus(c, values[2]);
    d = plus(d, values[3]);
  }
  for (ptrdiff_t k = 0; k < count; ++k) a = plus(a, values[k]);
  return plus(plus(a, b), plus(c, d));
}

// Products of four floats are exact enough in Double, cannot overflow, and wait for no other.
float product_of(const float* values, ptrdiff_t count) {
  double product = 1;
  for (; count >= 4; count -= 4, values += 4) {
    product *= (double{values[0]} * values[1]) * (double{values[2]} * values[3]);
  }
  for (ptrdiff_t k = 0; k < count; ++k) product *= values[k];
  return static_cast<float>(product);
}

template <typename T>
void accumulate(const Band& band, Total total, ScalarType dtype, T* totals) {
  // Longs need no buffer, and their sums lose nothing in long blocks.
  const bool is_in_place = !kForSize && dtype == ScalarType::Long && band.dtype(kInput) == dtype &&
                           band.runs_along() && total != Total::running_sum;
  for (Block block(band, is_in_place ? PTRDIFF_MAX : kBlock); block.next();) {
    const ptrdiff_t length = block.length();
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      T buffer[kBlock], so_far = totals[i];
      const T* const values = cast_array(dtype, block.run(kInput, i), buffer);
      if (total == Total::product) {
        for (ptrdiff_t k = 0; k < length; ++k) so_far = times(so_far, values[k]);
      } else if (total == Total::running_sum) {
        for (ptrdiff_t k = 0; k < length; ++k) buffer[k] = so_far = plus(so_far, values[k]);
        write(block.run(kOutput, i), buffer);
      } else {
        so_far = plus(so_far, sum_of(values, length));
      }
      totals[i] = so_far;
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
  const ptrdiff_t width = band.width();
  double totals[kBand];
  float sums[kBand];
  for (FloatLines input(band); input.next();) {
    const ptrdiff_t first = input.first(), last = first + input.lines().count;
    add_up(input.lines(), sums + first);
    if (!kForSize && scale == 1 && input.lines().length == band.elements() &&
        last - first == width) {
      return write(band.run(kResult), sums);
    }
    const bool continues = input.block().position() > 0;
    for (ptrdiff_t i = first; i < last; ++i) totals[i] = (continues ? totals[i] : 0) + sums[i];
  }
  for (ptrdiff_t i = 0; i < width; ++i) sums[i] = static_cast<float>(totals[i] * scale);
  write(band.run(kResult), sums);
}

// Returns false if the call is not one of short rows of Float, for one thread.
bool reduce_float_rows(const KernelContext& context, const Tensor& self, DimSet dims, Total total,
                       const Tensor& out) {
  if (total == Total::running_sum || !all_float(self, out)) return false;
  const auto [count, length] = plain_rows(self, dims, out);
  if (count == 0 || length > FloatLines::longest_in_place()) return false;
  if (is_worth_sharing(context, count * length)) return false;
  const float* const from = self.const_data_ptr<float>();
  float* const to = out.mutable_data_ptr<float>();
  if (total == Total::product) {
    for (ptrdiff_t i = 0; i < count; ++i) to[i] = product_of(from + i * length, length);
    return true;
  }
  EDGEKERN_TUNED(sum_lines)({{from, length, 1}, count, length}, to);
  if (total == Total::mean) {
    const double scale = 1 / static_cast<double>(length);
    for (ptrdiff_t i = 0; i < count; ++i) to[i] = static_cast<float>(to[i] * scale);
  }
  return true;
}

void reduce(const KernelContext& context, const Tensor& self, DimSet dims, Total total,
            const Tensor& out) {
  if (!kForSize && reduce_float_rows(context, self, dims, total, out)) return;
  const ScalarType dtype = out.dtype();
  const bool adds_floats =
      total <= Total::mean && self.numel() > 0 && compute_dtype(dtype) == ScalarType::Float &&
      (self.dtype() == dtype || (dtype == ScalarType::Float && fits_float(self.dtype())));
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
