// For generated code: picks one of an operator's kernels from its tensors' dtypes and dim orders.
// resolve/match.py applies the same rules at build time; docs/yaml.md states them.
#pragma once

#include <initializer_list>

#include "../kernel.h"

namespace edgekern::detail {

// How well a call fits a kernel, from worst to best. A tied call has the declared layout in
// memory, but spells it with its size-1 dimensions elsewhere.
enum class Fit : uint8_t { WrongDtype, WrongLayout, Tied, Literal };

constexpr Fit operator&(Fit a, Fit b) { return a < b ? a : b; }
constexpr bool matches(Fit fit) { return fit >= Fit::Tied; }

// A declared dim order: literal, or named and so of any fitting rank.
class Order {
 public:
  constexpr Order(std::initializer_list<DimOrderType> dims)
      : rank_(static_cast<int8_t>(dims.size())) {
    size_t i = 0;
    for (const DimOrderType dim : dims) dims_[i++] = dim;
  }

  static constexpr Order rank0() { return Order(int8_t{0}); }
  static constexpr Order contiguous() { return Order(kAnyRankContiguous); }
  static constexpr Order channels_last() { return Order(kAnyRankChannelsLast); }

  // The order for a tensor of this rank. Its size differs from `rank` if there is none.
  ArrayRef<DimOrderType> at_rank(size_t rank) const {
    if (rank_ == kAnyRankContiguous) return {kIdentityOrder, rank};
    if (rank_ != kAnyRankChannelsLast) return {dims_, static_cast<size_t>(rank_)};
    if (rank == 5) return kChannelsLast3d;
    return kChannelsLast;
  }

 private:
  static constexpr int8_t kAnyRankContiguous = -1;
  static constexpr int8_t kAnyRankChannelsLast = -2;
  static constexpr DimOrderType kChannelsLast3d[] = {0, 2, 3, 4, 1};

  constexpr explicit Order(int8_t rank) : rank_(rank) {}

  DimOrderType dims_[kMaxDim] = {};
  int8_t rank_;
};

// Marks an argument that the kernel writes, and so may resize.
template <typename Argument>
struct Written {
  const Argument& argument;
};

template <typename Argument>
Written<Argument> written(const Argument& argument) {
  return {argument};
}

inline Fit fit(ScalarType dtype, const Tensor& tensor, bool /*is_written*/) {
  return tensor.scalar_type() == dtype ? Fit::Literal : Fit::WrongDtype;
}

inline Fit fit(const Order& declared, const Tensor& tensor, bool is_written) {
  const ArrayRef<DimOrderType> order = declared.at_rank(tensor.sizes().size());
  if (tensor.dim_order() == order) return Fit::Literal;
  // A size that the kernel is about to change proves no tie.
  if (is_written && tensor.is_resizable()) return Fit::WrongLayout;
  return tensor.has_layout(order) ? Fit::Tied : Fit::WrongLayout;
}

// Lists and optionals nest either way round.
template <typename Declared, typename T>
Fit fit(const Declared& declared, const ListView<T>& list, bool is_written);

template <typename Declared, typename T>
Fit fit(const Declared& declared, const std::optional<T>& argument, bool is_written) {
  return argument ? fit(declared, *argument, is_written) : Fit::Literal;
}

template <typename Declared, typename T>
Fit fit(const Declared& declared, const ListView<T>& list, bool is_written) {
  Fit worst = Fit::Literal;
  for (const T element : list) worst = worst & fit(declared, element, is_written);
  return worst;
}

template <typename Declared, typename Argument>
Fit fit(const Declared& declared, Written<Argument> output, bool /*is_written*/) {
  return fit(declared, output.argument, true);
}

// The best fit of any one of `values` to all the arguments at once.
template <typename Declared, typename... Arguments>
Fit share(std::initializer_list<Declared> values, const Arguments&... arguments) {
  Fit best = Fit::WrongDtype;
  for (const Declared& value : values) {
    const Fit all = (fit(value, arguments, false) & ...);
    if (all > best) best = all;
  }
  return best;
}

// Of the kernels offered, the first with the best fit.
class Choice {
 public:
  void offer(int kernel, Fit fit) {
    if (fit <= best_) return;
    best_ = fit;
    if (matches(fit)) kernel_ = kernel;
  }

  // For a default kernel, which takes whatever is left.
  void otherwise(int kernel) {
    if (!found()) offer(kernel, Fit::Literal);
  }

  bool found() const { return matches(best_); }

  // -1 if none was found.
  int kernel() const { return kernel_; }

  // Why none was found.
  Error error() const {
    return best_ == Fit::WrongDtype ? Error::DtypeUnsupported : Error::LayoutUnsupported;
  }

  const char* message() const {
    if (best_ == Fit::WrongDtype) return EDGEKERN_MESSAGE("no kernel takes these dtypes");
    return EDGEKERN_MESSAGE("a kernel takes these dtypes, but none takes these dim orders");
  }

 private:
  Fit best_ = Fit::WrongDtype;
  int kernel_ = -1;
};

}  // namespace edgekern::detail
