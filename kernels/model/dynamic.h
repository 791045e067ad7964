// The steps of a compiled model that work on run-time sizes and numbers, with Python's meaning.
// Each that can go wrong fails the context.
#pragma once

#include "cpu/view.h"
#include "model/run.h"

namespace edgekern::model {

inline int64_t element_count(ArrayRef<SizesType> sizes) {
  return Tensor(ScalarType::Byte, nullptr, sizes).numel();
}

#define EDGEKERN_DEFINE(name, op)                                                            \
  inline double name(KernelContext&, double a, double b) { return a op b; }                  \
  inline int64_t name(KernelContext& context, int64_t a, int64_t b) {                        \
    int64_t result;                                                                          \
    EDGEKERN_CHECK(context, !__builtin_##name##_overflow(a, b, &result), InvalidArgument, 0, \
                   "a size or an integer overflows");                                        \
    return result;                                                                           \
  }
EDGEKERN_DEFINE(add, +)
EDGEKERN_DEFINE(sub, -)
EDGEKERN_DEFINE(mul, *)
#undef EDGEKERN_DEFINE

inline double truediv(KernelContext& context, double a, double b) {
  EDGEKERN_CHECK(context, b != 0, InvalidArgument, 0, "a number is divided by zero");
  return a / b;
}

inline int64_t mod(KernelContext& context, int64_t a, int64_t b) {
  EDGEKERN_CHECK(context, b != 0, InvalidArgument, 0, "a number is divided by zero");
  const int64_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

inline double mod(KernelContext& context, double a, double b) {
  EDGEKERN_CHECK(context, b != 0, InvalidArgument, 0, "a number is divided by zero");
  const double rest = __builtin_fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

inline int64_t floordiv(KernelContext& context, int64_t a, int64_t b) {
  EDGEKERN_CHECK(context, b != 0, InvalidArgument, 0, "a number is divided by zero");
  if (b == -1) return sub(context, int64_t{0}, a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

inline double floordiv(KernelContext& context, double a, double b) {
  return __builtin_round(truediv(context, a - mod(context, a, b), b));
}

inline int64_t to_integer(KernelContext& context, double whole) {
  EDGEKERN_CHECK(context, whole >= -0x1p63 && whole < 0x1p63, InvalidArgument, 0,
                 "a float is too large for an integer, or is NaN");
  return static_cast<int64_t>(whole);
}

template <typename T>
T only_element(KernelContext& context, const Tensor& tensor) {
  EDGEKERN_CHECK(context, tensor.numel() == 1, InvalidArgument, T{},
                 "only a tensor of one element gives a number");
  return *tensor.const_data_ptr<T>();
}

inline bool are_all_true(const Tensor& condition) {
  for (ptrdiff_t i = 0; i < condition.numel(); ++i) {
    if (!condition.const_data_ptr<bool>()[i]) return false;
  }
  return true;
}

// Gives `view` the sizes, of which one may be -1, under which it has all of `source`'s elements.
inline void resize_view(KernelContext& context, const Tensor& source, IntArrayRef wanted,
                        const Tensor& view) {
  SizesType sizes[kMaxDim] = {};
  SizesType* open = nullptr;
  int64_t count = 1;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool is_open = wanted[i] == -1 && !open;
    EDGEKERN_CHECK(context, is_open || (wanted[i] >= 0 && wanted[i] <= INT32_MAX), InvalidArgument,
                   , "a view has a size that is out of range");
    if (is_open) open = &sizes[i];
    sizes[i] = is_open ? 1 : static_cast<SizesType>(wanted[i]);
    count = mul(context, count, int64_t{sizes[i]});
  }
  if (open && count > 0) {
    *open = static_cast<SizesType>(source.numel() / count);
    count *= *open;
  }
  EDGEKERN_CHECK(
      context, count == source.numel() && resize_tensor(view, {sizes, wanted.size()}) == Error::Ok,
      InvalidArgument, , "a view's sizes do not fit its tensor");
}

// If `rows` can be resized, it ends with this row.
inline void copy_to_row(KernelContext& context, const Tensor& row, int64_t index,
                        const Tensor& rows) {
  cpu::Shape shape(row.sizes());
  shape.insert(0, add(context, index, int64_t{1}));
  EDGEKERN_CHECK(context, index >= 0, InvalidArgument, , "a row's index is negative");
  if (rows.is_resizable() && !cpu::resize_output(context, rows, shape)) return;
  EDGEKERN_CHECK(context, index < rows.size(0), InvalidArgument, , "a row's index is too large");
  cpu::copy(context, row, cpu::View(rows).select(0, static_cast<ptrdiff_t>(index)));
}

}  // namespace edgekern::model
