#include "cpu/dtypes.h"

namespace edgekern::cpu {
namespace {

using S = ScalarType;

bool is_wide_unsigned(S dtype) { return dtype >= S::UInt16; }

S promote_pair_of_one_class(S a, S b) {
  if (a == b) return a;
  if (element_size(a) != element_size(b)) return element_size(a) > element_size(b) ? a : b;
  return is_integer(a) ? S::Short : S::Float;  // Byte and Char; Half and BFloat16.
}

// `weak` counts only if it is of a higher class.
S overrule(S strong, S weak) {
  if (strong == S::Bool) return weak;
  if (class_of(weak) <= class_of(strong)) return strong;
  return is_floating(strong) && is_complex(weak) ? complex_dtype(strong) : weak;
}

}  // namespace

S promote_types(S a, S b) {
  if (a == b) return a;
  const S high = class_of(a) > class_of(b) ? a : b, low = high == a ? b : a;
  if (!is_number(high)) return kNoCommonDtype;
  if (is_wide_unsigned(a) || is_wide_unsigned(b)) return is_floating(high) ? high : kNoCommonDtype;
  if (is_complex(high) && !is_integer_or_bool(low)) {
    return complex_dtype(promote_pair_of_one_class(real_dtype(high), real_dtype(low)));
  }
  return class_of(high) == class_of(low) ? promote_pair_of_one_class(a, b) : high;
}

bool scalar_fits(S dtype, const Scalar& value) {
  const auto real = value.to<double>();
  if (!is_integer(dtype)) {
    const S part = real_dtype(dtype);
    if (part == S::Bool || part == S::Double) return true;
    const double most = part == S::Half ? 65504 : part == S::Float ? 0x1.fffffep127 : 0x1.fep127;
    return !(__builtin_fabs(real) > most) || __builtin_isinf(real);
  }
  const bool is_unsigned = dtype == S::Byte || dtype >= S::UInt16;
  const uint64_t most = UINT64_MAX >> (64 - 8 * element_size(dtype) + !is_unsigned);
  if (value.isFloatingPoint()) {
    const auto high = static_cast<double>(most);
    return real < high + 1 && real >= (is_unsigned ? 0 : -high - 1);
  }
  const auto bits = value.to<uint64_t>();
  return (real >= 0 ? bits : is_unsigned ? 0 - bits : ~bits) <= most;
}

ResultType& ResultType::add(const Tensor& tensor) {
  S& group = tensor.dim() > 0 ? tensors_ : rank_0_;
  group = group == S::Bool ? tensor.dtype() : promote_types(group, tensor.dtype());
  return *this;
}

ResultType& ResultType::add(const Scalar& scalar) {
  scalars_ = overrule(scalars_, scalar.isFloatingPoint() ? S::Float : held_dtype(scalar));
  return *this;
}

S ResultType::get() const { return overrule(tensors_, overrule(rank_0_, scalars_)); }

}  // namespace edgekern::cpu
