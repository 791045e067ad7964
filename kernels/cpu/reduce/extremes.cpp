#include "cpu/reduce/float_lines.h"
#include "cpu/reduce/reducers.h"

namespace edgekern::cpu {
namespace {

// The best element so far of each result of a band.
template <typename T>
class Leaders {
 public:
  explicit Leaders(Extreme extreme) : least_(extreme == Extreme::least) {}

  bool would_take(const Block& block, ptrdiff_t result, T value) const {
    if (block.position() == 0) return true;
    const T leader = values_[result];
    return !(least_ ? value >= leader : value <= leader) && leader == leader;
  }

  // `index` counts from the start of the block.
  void take(const Block& block, ptrdiff_t result, T value, ptrdiff_t index) {
    values_[result] = value;
    indices_[result] = block.position() + index;
  }

  void store(const Band& band) const {
    if (band.has(kResult)) write(band.run(kResult), values_);
    if (band.has(kSecondResult)) write(band.run(kSecondResult), indices_);
  }

 private:
  bool least_;
  T values_[kBand];
  int64_t indices_[kBand];
};

// In two chains and without branches. It may miss a NaN.
template <typename T, typename Better>
T best_of(const T* values, ptrdiff_t count, Better better) {
  T even = values[0], odd = values[count - 1];
  for (ptrdiff_t k = 0; k + 1 < count; k += 2) {
    even = better(even, values[k]);
    odd = better(odd, values[k + 1]);
  }
  return better(even, odd);
}

template <typename T>
void search(const Band& band, Extreme extreme) {
  Leaders<T> leaders(extreme);
  for (Block block(band); block.next();) {
    const ptrdiff_t length = block.length();
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      T buffer[kBlock];
      const T* const values = array_of(block.run(kInput, i), buffer);
      T best = extreme == Extreme::least
                   ? best_of(values, length, [](T a, T b) { return b < a ? b : a; })
                   : best_of(values, length, [](T a, T b) { return b > a ? b : a; });
      for (ptrdiff_t k = 0; k < length; ++k) {
        if (values[k] != values[k]) best = values[k];
      }
      if (!leaders.would_take(block, i, best)) continue;
      ptrdiff_t index = 0;
      while (band.has(kSecondResult) && values[index] != best && values[index] == values[index]) {
        ++index;
      }
      leaders.take(block, i, best, index);
    }
  }
  leaders.store(band);
}

void search_ints(const Band& band, Extreme extreme) {
  if (kForSize || !band.runs_along()) return search<int64_t>(band, extreme);
  const auto find = EDGEKERN_TUNED(extreme_of_ints);
  Leaders<int64_t> leaders(extreme);
  for (Block block(band, PTRDIFF_MAX); block.next();) {
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      const int32_t* const values = corner(block.matrix<const int32_t>(kInput), i, 0).data;
      const int32_t best = find(values, block.length(), extreme == Extreme::least);
      if (!leaders.would_take(block, i, best)) continue;
      ptrdiff_t index = 0;
      while (band.has(kSecondResult) && values[index] != best) ++index;
      leaders.take(block, i, best, index);
    }
  }
  leaders.store(band);
}

void search_floats(const Band& band, Extreme extreme) {
  const auto find = EDGEKERN_TUNED(extremes_of_lines);
  const bool least = extreme == Extreme::least;
  Leaders<float> leaders(extreme);
  for (FloatLines input(band); input.next();) {
    float values[kBand], indices[kBand];
    const Lines& lines = input.lines();
    const Block& block = input.block();
    // A long line seldom has a new leader in a block, so its index is sought only then.
    const bool looks_first = lines.count == 1 && block.position() > 0;
    const bool has_indices = band.has(kSecondResult);
    find(lines, least, values, has_indices && !looks_first ? indices : nullptr);
    for (ptrdiff_t i = 0; i < lines.count; ++i) {
      if (!leaders.would_take(block, input.first() + i, values[i])) continue;
      if (has_indices && looks_first) find(lines, least, values, indices);
      leaders.take(block, input.first() + i, values[i],
                   has_indices ? static_cast<ptrdiff_t>(indices[i]) : 0);
    }
  }
  leaders.store(band);
}

}  // namespace

void find_extreme(const KernelContext& context, const Tensor& self, DimSet dims, Extreme extreme,
                  const Tensor* values, const Tensor* indices) {
  Reduction reduction(self, dims, indices ? Order::index : Order::memory);
  if (values) reduction.bind_results(kResult, *values);
  if (indices) reduction.bind_results(kSecondResult, *indices);
  const auto search_band = fits_float(self.dtype())          ? search_floats
                           : is_floating(self.dtype())       ? search<double>
                           : self.dtype() == ScalarType::Int ? search_ints
                                                             : search<int64_t>;
  reduction.for_each_band(context, [&](const Band& band) { search_band(band, extreme); });
}

}  // namespace edgekern::cpu
