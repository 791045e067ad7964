// Classes of dtypes, and PyTorch's rules for mixing them.
#pragma once

#include "edgekern/scalar.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

// An element of ComplexHalf, ComplexFloat or ComplexDouble.
template <typename T>
struct Complex {
  T real, imag;
};

// In promotion, a later class wins. `other` has the quantized, 8-bit float and raw-bit dtypes,
// which have no arithmetic.
enum class DtypeClass : uint8_t { boolean, integer, floating, complex, other };

constexpr DtypeClass class_of(ScalarType dtype) {
  using S = ScalarType;
  if (dtype <= S::Long || dtype >= S::UInt16) return DtypeClass::integer;
  if (dtype <= S::Double || dtype == S::BFloat16) return DtypeClass::floating;
  if (dtype <= S::ComplexDouble) return DtypeClass::complex;
  return dtype == S::Bool ? DtypeClass::boolean : DtypeClass::other;
}

constexpr bool is_integer(ScalarType dtype) { return class_of(dtype) == DtypeClass::integer; }
constexpr bool is_integer_or_bool(ScalarType dtype) {
  return class_of(dtype) <= DtypeClass::integer;
}
constexpr bool is_floating(ScalarType dtype) { return class_of(dtype) == DtypeClass::floating; }
constexpr bool is_complex(ScalarType dtype) { return class_of(dtype) == DtypeClass::complex; }
// Bool, an integer or a float.
constexpr bool is_real(ScalarType dtype) { return class_of(dtype) <= DtypeClass::floating; }
// Real or complex: what cpu/convert.h reads and writes.
constexpr bool is_number(ScalarType dtype) { return class_of(dtype) <= DtypeClass::complex; }

// The dtype of a complex dtype's parts. Any other dtype stays.
constexpr ScalarType real_dtype(ScalarType dtype) {
  using S = ScalarType;
  if (!is_complex(dtype)) return dtype;
  return dtype == S::ComplexHalf ? S::Half : dtype == S::ComplexFloat ? S::Float : S::Double;
}

// The complex dtype that holds a float dtype.
constexpr ScalarType complex_dtype(ScalarType dtype) {
  using S = ScalarType;
  return dtype == S::Half     ? S::ComplexHalf
         : dtype == S::Double ? S::ComplexDouble
                              : S::ComplexFloat;
}

// Where arithmetic on a dtype is done: Long, Float, Double or ComplexDouble.
constexpr ScalarType compute_dtype(ScalarType dtype) {
  if (is_integer_or_bool(dtype)) return ScalarType::Long;
  if (is_complex(dtype)) return ScalarType::ComplexDouble;
  return dtype == ScalarType::Double ? dtype : ScalarType::Float;
}

// Whether a result of one dtype may be stored in an `out` of another.
constexpr bool can_cast(ScalarType from, ScalarType to) {
  return from == to || (class_of(from) <= class_of(to) && is_number(to));
}

// Bool, Long or Double.
constexpr ScalarType held_dtype(const Scalar& scalar) {
  using S = ScalarType;
  return scalar.isBoolean() ? S::Bool : scalar.isFloatingPoint() ? S::Double : S::Long;
}

// Whether a Scalar lies within a dtype's range, as PyTorch demands of fill values and bounds.
// Infinity and NaN fit every float. As there, an unsigned dtype takes integers down to minus its
// greatest value, which wrap.
bool scalar_fits(ScalarType dtype, const Scalar& value);

// What promotion gives where PyTorch refuses: for a dtype that is no number, and for UInt16, UInt32
// or UInt64 beside any other but a float. It is no number itself, so can_cast refuses it in turn.
inline constexpr ScalarType kNoCommonDtype = ScalarType::Bits1x8;

// torch.promote_types
ScalarType promote_types(ScalarType a, ScalarType b);

// torch.result_type, over any number of operands. Tensors of rank 0 count only if they are of a
// higher class than the other tensors, and Scalars only if they are of a higher class than all.
class ResultType {
 public:
  ResultType& add(const Tensor& tensor);
  ResultType& add(const Scalar& scalar);
  ScalarType get() const;

 private:
  // Bool is neutral in every step, so it also stands for "none yet".
  ScalarType tensors_ = ScalarType::Bool, rank_0_ = ScalarType::Bool, scalars_ = ScalarType::Bool;
};

template <typename... Operands>
ScalarType result_type(const Operands&... operands) {
  ResultType result;
  (result.add(operands), ...);
  return result.get();
}

}  // namespace edgekern::cpu
