#include "cpu/reduce/float_blocks.h"
#include "cpu/reduce/reducers.h"

namespace edgekern::cpu {
namespace {

// The best element so far of each result of a band.
template <typename T>
class Leaders {
 public:
  explicit Leaders(Extreme extreme) : least_(extreme == Extreme::least) {}

  bool beats(T value, T leader) const {
    return !(least_ ? value >= leader : value <= leader) && leader == leader;
  }

  // Takes the best of one block, which is its element `index`.
  void offer(const Block& block, ptrdiff_t result, T value, ptrdiff_t index) {
    if (block.position() > 0 && !beats(value, values_[result])) return;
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

template <typename T>
void search(const Band& band, Extreme extreme) {
  Leaders<T> leaders(extreme);
  for (Block block(band); block.next();) {
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      T values[kBlock];
      read(block.run(kInput, i), values);
      T best = values[0];
      ptrdiff_t index = 0;
      for (ptrdiff_t k = 1; k < block.length(); ++k) {
        if (leaders.beats(values[k], best)) best = values[index = k];
      }
      leaders.offer(block, i, best, index);
    }
  }
  leaders.store(band);
}

void search_floats(const Band& band, Extreme extreme) {
  const auto find = EDGEKERN_TUNED(extremes_of_lines);
  Leaders<float> leaders(extreme);
  float values[kBand], indices[kBand] = {};
  for (Block block = float_blocks(band); block.next();) {
    find(lines_of(band, block), extreme == Extreme::least, values,
         band.has(kSecondResult) ? indices : nullptr);
    for (ptrdiff_t i = 0; i < band.width(); ++i) {
      leaders.offer(block, i, values[i], static_cast<ptrdiff_t>(indices[i]));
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
  const auto search_band = self.dtype() == ScalarType::Float ? search_floats
                           : is_floating(self.dtype())       ? search<double>
                                                             : search<int64_t>;
  reduction.for_each_band(context, [&](const Band& band) { search_band(band, extreme); });
}

}  // namespace edgekern::cpu
