// Tensors as the strided matrices that a GEMM takes.
#pragma once

#include "cpu/basics.h"
#include "edgekern/tensor.h"

namespace edgekern::cpu {

// `tensor` has rank 2.
template <typename T>
Matrix<T> matrix_view(const Tensor& tensor) {
  const bool row_major = tensor.dim_order()[0] == 0;
  return {tensor.mutable_data_ptr<T>(), row_major ? tensor.size(1) : 1,
          row_major ? 1 : tensor.size(0)};
}

// `tensor` has rank 2 or less, and repeats along each dimension that it lacks or has only one of.
inline Matrix<const float> broadcast_view(const Tensor& tensor) {
  Matrix<const float> view{tensor.const_data_ptr<float>(), 0, 1};
  if (tensor.dim() == 2) view = matrix_view<const float>(tensor);
  if (tensor.dim() == 2 && tensor.size(0) == 1) view.row_stride = 0;
  if (tensor.dim() == 0 || tensor.sizes().back() == 1) view.column_stride = 0;
  return view;
}

}  // namespace edgekern::cpu
