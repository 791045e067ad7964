# Operators that make one value of many. Each `source` is a file in kernels/cpu/ops/.

# In these, each element is first cast to the dtype of `out`.
- op: sum.IntList_out
  signature: edgekern
  type_alias:
    T: &numbers [Bool, Byte, Char, Short, Int, Long, UInt16, UInt32, UInt64,
      Half, BFloat16, Float, Double, ComplexHalf, ComplexFloat, ComplexDouble]
    U: *numbers
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::sum_dims_out
      source: totals.cpp

- op: prod.int_out
  signature: edgekern
  type_alias: {T: *numbers, U: *numbers}
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::prod_dim_out
      source: totals.cpp

- op: prod.out
  signature: edgekern
  type_alias: {T: *numbers, U: *numbers}
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::prod_all_out
      source: totals.cpp

- op: cumsum.out
  signature: edgekern
  type_alias: {T: *numbers, U: *numbers}
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::cumsum_out
      source: totals.cpp

- op: mean.out
  signature: edgekern
  type_alias:
    T: *numbers
    U: &inexact [Half, BFloat16, Float, Double, ComplexHalf, ComplexFloat, ComplexDouble]
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::mean_dims_out
      source: totals.cpp

- op: mean.dtype_out
  signature: edgekern
  type_alias: {T: *numbers, U: *inexact}
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::mean_all_out
      source: totals.cpp

- op: any.all_out
  signature: edgekern
  type_alias:
    T: *numbers
    U: &truths [Bool, Byte]
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::any_all_out
      source: totals.cpp

- op: any.dims_out
  signature: edgekern
  type_alias: {T: *numbers, U: *truths}
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::any_dims_out
      source: totals.cpp

- op: any.out
  signature: edgekern
  type_alias: {T: *numbers, U: *truths}
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::any_dim_out
      source: totals.cpp

- op: var.out
  signature: edgekern
  type_alias:
    T: *inexact
    U: &floats [Half, BFloat16, Float, Double]
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::var_out
      source: totals.cpp

- op: var.correction_out
  signature: edgekern
  type_alias: {T: *inexact, U: *floats}
  kernels:
    - arg_meta: {self: T, out: U}
      kernel_name: edgekern::var_correction_out
      source: totals.cpp

- op: var_mean.correction_out
  signature: edgekern
  type_alias: {T: *inexact, U: *floats}
  kernels:
    - arg_meta: {self: T, out0: U, out1: T}
      kernel_name: edgekern::var_mean_out
      source: totals.cpp

- op: amax.out
  signature: edgekern
  type_alias:
    T: &ordered [Bool, Byte, Char, Short, Int, Long, Half, BFloat16, Float, Double]
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::amax_out
      source: extremes.cpp

- op: amin.out
  signature: edgekern
  type_alias: {T: *ordered}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::amin_out
      source: extremes.cpp

- op: max.unary_out
  signature: edgekern
  type_alias: {T: *ordered}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::max_all_out
      source: extremes.cpp

- op: min.unary_out
  signature: edgekern
  type_alias: {T: *ordered}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::min_all_out
      source: extremes.cpp

- op: argmax.out
  signature: edgekern
  type_alias:
    T: &ranked [Byte, Char, Short, Int, Long, Half, BFloat16, Float, Double]
  kernels:
    - arg_meta: {self: T, out: Long}
      kernel_name: edgekern::argmax_out
      source: extremes.cpp

- op: argmin.out
  signature: edgekern
  type_alias: {T: *ranked}
  kernels:
    - arg_meta: {self: T, out: Long}
      kernel_name: edgekern::argmin_out
      source: extremes.cpp

- op: max.dim_max
  signature: edgekern
  type_alias: {T: *ordered}
  kernels:
    - arg_meta: {self: T, max: T, max_values: Long}
      kernel_name: edgekern::max_dim_out
      source: extremes.cpp

- op: min.dim_min
  signature: edgekern
  type_alias: {T: *ordered}
  kernels:
    - arg_meta: {self: T, min: T, min_indices: Long}
      kernel_name: edgekern::min_dim_out
      source: extremes.cpp

- op: topk.values
  signature: edgekern
  type_alias: {T: *ranked}
  kernels:
    - arg_meta: {self: T, values: T, indices: Long}
      kernel_name: edgekern::topk_out
      source: extremes.cpp

- op: _cdist_forward.out
  signature: edgekern
  type_alias: {T: *floats}
  kernels:
    - arg_meta: {x1: T, x2: T, out: T}
      kernel_name: edgekern::cdist_out
      source: distances.cpp

- op: _pdist_forward.out
  signature: edgekern
  type_alias: {T: *floats}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::pdist_out
      source: distances.cpp
