// Checks of arguments that many kernels make.
#pragma once

#include <optional>

#include "cpu/dtypes.h"
#include "edgekern/context.h"
#include "edgekern/tensor.h"

// Fails the call unless every tensor, or optional tensor that is present, is Float.
#define EDGEKERN_CHECK_FLOAT(context, result, ...)                                      \
  EDGEKERN_CHECK(context, ::edgekern::cpu::all_float(__VA_ARGS__), InvalidType, result, \
                 "every tensor must be Float")

// Fails the call unless all tensors have the same floating dtype.
#define EDGEKERN_CHECK_SAME_FLOATING(context, result, ...)                                  \
  EDGEKERN_CHECK(context, ::edgekern::cpu::same_floating(__VA_ARGS__), InvalidType, result, \
                 "the inputs and the output must have one floating dtype")

// Resizes `out`, or fails the call.
#define EDGEKERN_CHECK_RESIZE(context, result, out, ...)                                        \
  EDGEKERN_CHECK(context, ::edgekern::resize_tensor(out, __VA_ARGS__) == ::edgekern::Error::Ok, \
                 InvalidArgument, result, "an output cannot take the shape of the result")

namespace edgekern::cpu {

inline bool is_float(const Tensor& tensor) { return tensor.dtype() == ScalarType::Float; }
inline bool is_float(const std::optional<Tensor>& tensor) { return !tensor || is_float(*tensor); }

template <typename... Tensors>
bool all_float(const Tensors&... tensors) {
  return (is_float(tensors) && ...);
}

template <typename... Tensors>
bool same_floating(const Tensor& first, const Tensors&... others) {
  return is_floating(first.dtype()) && ((others.dtype() == first.dtype()) && ...);
}

inline bool is_vector_of(const Tensor& tensor, int64_t size) {
  return tensor.dim() == 1 && tensor.size(0) == size;
}

inline bool broadcasts_to(ArrayRef<SizesType> sizes, ArrayRef<SizesType> target) {
  if (sizes.size() > target.size()) return false;
  const SizesType* wanted = target.end() - sizes.size();
  for (const SizesType size : sizes) {
    if (size != *wanted++ && size != 1) return false;
  }
  return true;
}

inline const float* floats_or_null(const std::optional<Tensor>& tensor) {
  return tensor ? tensor->const_data_ptr<float>() : nullptr;
}

// A dimension's position, counting back from the end if negative; -1 if there is no such one.
// As in PyTorch, rank 0 answers to 0 and -1.
inline ptrdiff_t wrap_dim(int64_t dim, ptrdiff_t rank) {
  if (rank == 0) rank = 1;
  if (dim < -rank || dim >= rank) return -1;
  return static_cast<ptrdiff_t>(dim < 0 ? dim + rank : dim);
}

// Whether a list of window parameters has one value for all `axes` or one for each, none below
// `least`. The upper bound keeps all arithmetic on them within 64 bits.
inline bool is_per_axis(IntArrayRef values, size_t axes, int64_t least) {
  for (const int64_t value : values) {
    if (value < least || value > INT32_MAX) return false;
  }
  return values.size() == 1 || values.size() == axes;
}

inline int64_t on_axis(IntArrayRef values, size_t axis) {
  return values[values.size() == 1 ? 0 : axis];
}

}  // namespace edgekern::cpu
