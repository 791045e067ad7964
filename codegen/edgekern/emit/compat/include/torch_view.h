// Describes PyTorch's tensors to the comparisons in choice.h. Each view lasts for one expression.
#pragma once

#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "choice.h"

namespace edgekern::detail::et {

class TorchTensor {
 public:
  TorchTensor(const std::optional<at::Tensor>& tensor) : is_present_(tensor && tensor->defined()) {
    if (!is_present_) return;
    TORCH_CHECK(tensor->dim() <= kMaxDim, "a tensor has more than ", kMaxDim, " dimensions");
    dtype_ = static_cast<ScalarType>(tensor->scalar_type());
    // Only sizes of 0 and 1 mean something to a choice, and these cannot overflow.
    for (const int64_t size : tensor->sizes()) sizes_.push_back(size > 1 ? 2 : SizesType(size));
    order_.resize(sizes_.size());
    std::iota(order_.begin(), order_.end(), DimOrderType{0});
    std::stable_sort(order_.begin(), order_.end(),
                     [&](int a, int b) { return tensor->stride(a) > tensor->stride(b); });
  }

  std::optional<Tensor> get() const {
    if (!is_present_) return std::nullopt;
    return Tensor(dtype_, nullptr, {sizes_.data(), sizes_.size()}, order_.data());
  }

 private:
  bool is_present_;
  ScalarType dtype_{};
  std::vector<SizesType> sizes_;
  std::vector<DimOrderType> order_;
};

// Converts to `Element`, which is Tensor or an optional one, or to a list of those.
template <typename Element>
struct TorchView {
  static Element element(const void* tensors, size_t index) {
    const std::optional<Tensor> tensor = static_cast<const TorchTensor*>(tensors)[index].get();
    if constexpr (std::is_same_v<Element, Tensor>) {
      return tensor.value_or(Tensor());
    } else {
      return tensor;
    }
  }

  operator Element() const { return element(tensors.data(), 0); }
  operator ListView<Element>() const { return {tensors.data(), tensors.size(), element}; }

  std::vector<TorchTensor> tensors;
};

inline TorchView<Tensor> view(const at::Tensor& tensor) { return {{TorchTensor(tensor)}}; }

inline TorchView<std::optional<Tensor>> view(const std::optional<at::Tensor>& tensor) {
  return {{TorchTensor(tensor)}};
}

inline TorchView<Tensor> view(at::TensorList list) {
  TorchView<Tensor> result;
  for (const at::Tensor& tensor : list) result.tensors.emplace_back(tensor);
  return result;
}

inline TorchView<std::optional<Tensor>> view(const c10::List<std::optional<at::Tensor>>& list) {
  TorchView<std::optional<Tensor>> result;
  for (size_t i = 0; i < list.size(); ++i) result.tensors.emplace_back(list.get(i));
  return result;
}

struct OptionalListView {
  operator std::optional<TensorList>() const {
    if (!list) return std::nullopt;
    const TensorList tensors = *list;
    return tensors;
  }

  std::optional<TorchView<Tensor>> list;
};

inline OptionalListView view(const std::optional<at::TensorList>& list) {
  return {list ? std::optional(view(*list)) : std::nullopt};
}

// PyTorch's dispatcher has no context to fail, so this throws.
inline void refuse(std::nullptr_t, const char* name, Choice choice) {
  TORCH_CHECK(false, name, ": ", choice.message());
}

}  // namespace edgekern::detail::et
