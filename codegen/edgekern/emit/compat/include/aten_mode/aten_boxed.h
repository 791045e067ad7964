// Unboxes the argument types that only ATen has.
#pragma once

#include <array>

#include "executorch_call.h"

namespace edgekern::detail::et {

template <>
struct Boxed<at::OptionalIntArrayRef> : Boxed<std::optional<at::IntArrayRef>> {
  static at::OptionalIntArrayRef get(EValue& value) {
    return Boxed<std::optional<at::IntArrayRef>>::get(value);
  }
};

template <size_t N>
struct Boxed<std::array<bool, N>> : Boxed<at::ArrayRef<bool>> {
  static std::array<bool, N> get(EValue& value) {
    const at::ArrayRef<bool> list = value.toBoolList();
    std::array<bool, N> flags{};
    std::copy_n(list.begin(), std::min(N, list.size()), flags.begin());
    return flags;
  }
};

template <>
struct Boxed<c10::List<std::optional<at::Tensor>>>
    : Boxed<at::ArrayRef<std::optional<at::Tensor>>> {
  static c10::List<std::optional<at::Tensor>> get(EValue& value) {
    return c10::List<std::optional<at::Tensor>>(value.toListOptionalTensor());
  }
};

}  // namespace edgekern::detail::et
