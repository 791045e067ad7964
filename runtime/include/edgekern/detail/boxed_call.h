// For generated code: checks and unboxes the arguments of one call in our own runtime.
#pragma once

#include "../kernel.h"
#include "../value.h"
#include "choice.h"

namespace edgekern::detail {

// What an argument may hold: one bit for each tag, and bits that narrow a tag down.
using TypeMask = uint16_t;

constexpr TypeMask tag_bit(edgekern_tag tag) { return static_cast<TypeMask>(1u << tag); }

inline constexpr TypeMask kAllowsAbsentElements = 1u << 13;
inline constexpr TypeMask kMustBeDtype = 1u << 14;
inline constexpr TypeMask kAnyValue = 1u << 15;

// Boxed<T>::kMask says which values can be a T; get() converts one that can.
template <typename T>
struct Boxed;

template <>
struct Boxed<Tensor> {
  static constexpr TypeMask kMask = tag_bit(EDGEKERN_TAG_TENSOR);
  // A Tensor is its one member, and touches memory only through it.
  static Tensor& get(const Value& value) { return *reinterpret_cast<Tensor*>(value.as.tensor); }
  static_assert(std::is_standard_layout_v<Tensor> && sizeof(Tensor) == sizeof(edgekern_tensor));
};

template <typename T, TypeMask Narrowing = 0>
struct BoxedInteger {
  static constexpr TypeMask kMask = tag_bit(EDGEKERN_TAG_INT) | Narrowing;
  static T get(const Value& value) { return static_cast<T>(value.as.integer); }
};

template <>
struct Boxed<int64_t> : BoxedInteger<int64_t> {};
template <>
struct Boxed<ScalarType> : BoxedInteger<ScalarType, kMustBeDtype> {};
template <>
struct Boxed<MemoryFormat> : BoxedInteger<MemoryFormat> {};

template <>
struct Boxed<bool> {
  static constexpr TypeMask kMask = tag_bit(EDGEKERN_TAG_BOOL);
  static bool get(const Value& value) { return value.as.boolean; }
};

template <>
struct Boxed<double> {
  static constexpr TypeMask kMask = tag_bit(EDGEKERN_TAG_DOUBLE) | tag_bit(EDGEKERN_TAG_INT);
  static double get(const Value& value) {
    return value.tag == EDGEKERN_TAG_INT ? static_cast<double>(value.as.integer) : value.as.real;
  }
};

template <>
struct Boxed<Scalar> {
  static constexpr TypeMask kMask = Boxed<double>::kMask | Boxed<bool>::kMask;
  static Scalar get(const Value& value) {
    if (value.tag == EDGEKERN_TAG_DOUBLE) return value.as.real;
    if (value.tag == EDGEKERN_TAG_BOOL) return value.as.boolean;
    return value.as.integer;
  }
};

template <typename List, edgekern_tag Tag>
struct BoxedArray {
  static constexpr TypeMask kMask = tag_bit(Tag);
  static List get(const Value& value) {
    return {static_cast<const typename List::value_type*>(value.as.list.items), value.as.list.size};
  }
};

template <>
struct Boxed<std::string_view> : BoxedArray<std::string_view, EDGEKERN_TAG_STRING> {};
template <>
struct Boxed<ArrayRef<int64_t>> : BoxedArray<ArrayRef<int64_t>, EDGEKERN_TAG_INT_LIST> {};
template <>
struct Boxed<ArrayRef<double>> : BoxedArray<ArrayRef<double>, EDGEKERN_TAG_DOUBLE_LIST> {};
template <>
struct Boxed<ArrayRef<bool>> : BoxedArray<ArrayRef<bool>, EDGEKERN_TAG_BOOL_LIST> {};

template <typename T>
struct Boxed<std::optional<T>> {
  static constexpr TypeMask kMask = Boxed<T>::kMask | tag_bit(EDGEKERN_TAG_NONE);
  static std::optional<T> get(const Value& value) {
    if (value.tag == EDGEKERN_TAG_NONE) return std::nullopt;
    return Boxed<T>::get(value);
  }
};

template <typename T>
struct Boxed<ListView<T>> {
  static constexpr TypeMask kMask =
      tag_bit(EDGEKERN_TAG_TENSOR_LIST) | (std::is_same_v<T, Tensor> ? 0 : kAllowsAbsentElements);
  static ListView<T> get(const Value& value) {
    return {value.as.list.items, value.as.list.size, [](const void* items, size_t index) -> T {
              return Boxed<T>::get(static_cast<const Value*>(items)[index]);
            }};
  }
};

// Stands for the entry that receives a result other than a tensor.
struct AnyValue {};

template <>
struct Boxed<AnyValue> {
  static constexpr TypeMask kMask = kAnyValue;
};

}  // namespace edgekern::detail

struct edgekern_boxed_call {
  edgekern::KernelContext& context;
  const char* name;
  edgekern::Value* args;
  size_t count;
  // Set to learn whether a kernel would take the call, without running or logging anything.
  bool is_query;

  // Fails the call unless the arguments have these types, and their tensors are on the CPU.
  template <typename... Types>
  bool holds() {
    return holds_on<EDGEKERN_DEVICE_CPU, Types...>();
  }

  // The same, where a DeviceChoice goes on to look at the devices.
  template <typename... Types>
  bool holds_anywhere() {
    return holds_on<EDGEKERN_DEVICE_CUDA, Types...>();
  }

  template <typename T>
  decltype(auto) get(size_t index) const {
    return edgekern::detail::Boxed<T>::get(args[index]);
  }

  // Whether to go on and run a kernel. Fails the call if none was found, unless holds() has.
  template <typename Choice>
  bool runs(Choice choice) {
    if (!choice.found() && context.ok()) fail(choice.error(), choice.message());
    return choice.found() && !is_query;
  }

  void set_result(const edgekern::Tensor& result) { *args[count - 1].as.tensor = result.raw(); }
  void set_result(const edgekern::Scalar& result) { args[count - 1] = edgekern::box(result); }

  void fail(edgekern::Error error, const char* message, int32_t argument = -1);

 private:
  template <edgekern::detail::TypeMask LastDevice, typename... Types>
  bool holds_on() {
    static constexpr edgekern::detail::TypeMask kMasks[] = {
        edgekern::detail::Boxed<Types>::kMask..., LastDevice};
    return holds(kMasks, sizeof...(Types));
  }

  // After the arguments' masks comes the highest device number that a tensor may have.
  bool holds(const edgekern::detail::TypeMask* masks, size_t expected);
};

namespace edgekern::detail {
using BoxedCall = ::edgekern_boxed_call;
}
