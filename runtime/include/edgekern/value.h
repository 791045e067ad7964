// Boxed arguments. box(x) borrows x, so x must outlive the call.
#pragma once

#include <type_traits>

#include "c_api.h"
#include "kernel.h"

namespace edgekern {

using Value = edgekern_value;

namespace detail {

inline Value tagged(edgekern_tag tag) {
  Value value{};
  value.tag = tag;
  return value;
}

inline Value box_list(edgekern_tag tag, const void* items, size_t size) {
  Value value = tagged(tag);
  value.as.list = {items, size};
  return value;
}

}  // namespace detail

inline Value box(std::nullopt_t) { return detail::tagged(EDGEKERN_TAG_NONE); }

inline Value box(const Tensor& tensor) {
  Value value = detail::tagged(EDGEKERN_TAG_TENSOR);
  value.as.tensor = const_cast<edgekern_tensor*>(&tensor.raw());
  return value;
}

// Takes integers, floating-point numbers and bools too.
inline Value box(const Scalar& scalar) {
  Value value{};
  if (scalar.isFloatingPoint()) {
    value.tag = EDGEKERN_TAG_DOUBLE;
    value.as.real = scalar.to<double>();
  } else if (scalar.isBoolean()) {
    value.tag = EDGEKERN_TAG_BOOL;
    value.as.boolean = scalar.to<bool>();
  } else {
    value.tag = EDGEKERN_TAG_INT;
    value.as.integer = scalar.to<int64_t>();
  }
  return value;
}

template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
Value box(T number) {
  return box(Scalar(number));
}

inline Value box(ScalarType dtype) { return box(static_cast<int64_t>(dtype)); }
inline Value box(MemoryFormat format) { return box(static_cast<int64_t>(format)); }

inline Value box(std::string_view text) {
  return detail::box_list(EDGEKERN_TAG_STRING, text.data(), text.size());
}

inline Value box(const char* text) { return box(std::string_view(text)); }

inline Value box(ArrayRef<int64_t> list) {
  return detail::box_list(EDGEKERN_TAG_INT_LIST, list.data(), list.size());
}

inline Value box(ArrayRef<double> list) {
  return detail::box_list(EDGEKERN_TAG_DOUBLE_LIST, list.data(), list.size());
}

inline Value box(ArrayRef<bool> list) {
  return detail::box_list(EDGEKERN_TAG_BOOL_LIST, list.data(), list.size());
}

// A `Tensor[]` or `Tensor?[]`, from its boxed elements.
inline Value box(ArrayRef<Value> tensors) {
  return detail::box_list(EDGEKERN_TAG_TENSOR_LIST, tensors.data(), tensors.size());
}

// Without this, an array would decay to a pointer and be boxed as a bool.
template <typename T, size_t N, std::enable_if_t<!std::is_same_v<T, char>, int> = 0>
Value box(const T (&array)[N]) {
  return box(ArrayRef<T>(array));
}

template <typename T>
Value box(const std::optional<T>& value) {
  return value ? box(*value) : box(std::nullopt);
}

}  // namespace edgekern
