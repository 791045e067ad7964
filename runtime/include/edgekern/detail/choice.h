// For generated code: picks one of an operator's kernels from its tensors' dtypes and dim orders.
// resolve/match.py applies the same rules at build time; docs/yaml.md states them.
#pragma once

#include <initializer_list>

#include "../kernel.h"
#include "wrapper_step.h"

namespace edgekern::detail {

// How well a call fits a kernel, from worst to best. A tied call has the declared layout in
// memory, but spells it with its size-1 dimensions elsewhere.
enum class Fit { WrongDtype, WrongLayout, Tied, Literal };

constexpr Fit operator&(Fit a, Fit b) { return a < b ? a : b; }
constexpr bool matches(Fit fit) { return fit >= Fit::Tied; }

// A declared dim order: literal, or named and so of any fitting rank. It fits in two registers.
class Order {
 public:
  constexpr Order(std::initializer_list<DimOrderType> dims) : rank_(static_cast<int>(dims.size())) {
    int shift = 0;
    for (const uint64_t dim : dims) digits_ |= dim << shift, shift += 4;
  }

  static constexpr Order rank0() { return Order(0, 0); }
  static constexpr Order contiguous() { return Order(0xfedcba9876543210, kAnyRank); }
  static constexpr Order channels_last() { return Order(0, kChannelsLast); }

  // A declared order is a constant, so this comes down to a comparison for each dimension.
  EDGEKERN_WRAPPER_STEP friend Fit fit(Order declared, const Tensor& tensor, bool is_written) {
    const ArrayRef<DimOrderType> own = tensor.dim_order();
    if (declared.rank_ == kChannelsLast) {
      declared = own.size() == 5 ? Order{0, 2, 3, 4, 1} : Order{0, 2, 3, 1};
    }
    if (declared.rank_ != kAnyRank && declared.rank_ != tensor.dim()) return Fit::WrongLayout;
    uint64_t rest = declared.digits_;
    for (const DimOrderType dim : own) {
      if (dim != (rest & 15)) return tie(declared.digits_, tensor, is_written);
      rest >>= 4;
    }
    return Fit::Literal;
  }

 private:
  static constexpr int kAnyRank = -1, kChannelsLast = -2;

  constexpr Order(uint64_t digits, int rank) : digits_(digits), rank_(rank) {}

  [[gnu::noinline]] static Fit tie(uint64_t digits, const Tensor& tensor, bool is_written) {
    // A size that the kernel is about to change proves no tie.
    if (is_written && tensor.is_resizable()) return Fit::WrongLayout;
    DimOrderType order[kMaxDim];
    for (int i = 0; i < kMaxDim; ++i) order[i] = digits >> 4 * i & 15;
    return tensor.has_layout({order, tensor.sizes().size()}) ? Fit::Tied : Fit::WrongLayout;
  }

  // One hexadecimal digit a dimension, the outermost lowest.
  uint64_t digits_ = 0;
  int rank_;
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
[[gnu::always_inline]] inline Fit fit(const Declared& declared, Written<Argument> output,
                                      bool /*is_written*/) {
  return fit(declared, output.argument, true);
}

template <typename Declared, typename... Arguments>
Fit best_fit(std::initializer_list<Declared> values, const Arguments&... arguments) {
  Fit best = Fit::WrongDtype;
  for (const Declared& value : values) {
    const Fit all = (fit(value, arguments, false) & ...);
    if (all == Fit::Literal) return all;
    if (all > best) best = all;
  }
  return best;
}

// The best fit of any one of `values` to all the arguments at once. A single one stays a constant.
template <typename Declared, typename... Arguments>
[[gnu::always_inline]] inline Fit share(std::initializer_list<Declared> values,
                                        const Arguments&... arguments) {
  if (values.size() == 1) return (fit(*values.begin(), arguments, false) & ...);
  return best_fit(values, arguments...);
}

// Optimised for size, best_fit's loop is the shorter code.
#ifndef __OPTIMIZE_SIZE__
// One bit for each dtype that all of an argument's tensors have: all bits, if there is no tensor.
inline uint64_t dtype_bits(const Tensor& tensor) {
  const auto number = static_cast<unsigned>(tensor.scalar_type());
  return number < 64 ? uint64_t{1} << number : 0;
}

template <typename T>
uint64_t dtype_bits(const ListView<T>& list);

template <typename T>
uint64_t dtype_bits(const std::optional<T>& argument) {
  return argument ? dtype_bits(*argument) : ~uint64_t{0};
}

template <typename T>
uint64_t dtype_bits(const ListView<T>& list) {
  uint64_t bits = ~uint64_t{0};
  for (const T element : list) bits &= dtype_bits(element);
  return bits;
}

template <typename Argument>
uint64_t dtype_bits(Written<Argument> output) {
  return dtype_bits(output.argument);
}

// The values fold into a constant, so each tensor is looked at once, however many there are.
template <typename... Arguments>
[[gnu::always_inline]] inline Fit share(std::initializer_list<ScalarType> values,
                                        const Arguments&... arguments) {
  uint64_t bits = 0;
  const size_t count = values.size();
#pragma GCC unroll 32
  for (size_t i = 0; i < count; ++i)
    bits |= uint64_t{1} << static_cast<unsigned>(values.begin()[i]);
  return (bits & ... & dtype_bits(arguments)) != 0 ? Fit::Literal : Fit::WrongDtype;
}
#endif

// Of the kernels offered, the first with the best fit.
class Choice {
 public:
  // For an operator whose one kernel takes every call.
  static Choice only() {
    Choice choice;
    choice.otherwise(0);
    return choice;
  }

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
