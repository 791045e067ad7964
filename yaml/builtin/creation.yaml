# Operators that make new values. Each takes its tensors in any dim order.

- op: empty.out
  signature: edgekern
  kernels:
    - arg_meta: null
      kernel_name: edgekern::empty_out
      source: creation.cpp

- func: >-
    dim_order_ops::_empty_dim_order.out(int[] size, *, int[]? dim_order=None, Tensor(a!) out)
    -> Tensor(a!)
  signature: edgekern
  kernels:
    - arg_meta: null
      kernel_name: edgekern::empty_dim_order_out
      source: creation.cpp

- op: zeros.out
  signature: edgekern
  kernels:
    - arg_meta: null
      kernel_name: edgekern::zeros_out
      source: creation.cpp

- op: ones.out
  signature: edgekern
  type_alias:
    T: &numbers
      [Float, Long, Half, Byte, Char, Short, Int, Double, BFloat16, Bool, UInt16, UInt32, UInt64,
       ComplexHalf, ComplexFloat, ComplexDouble]
  kernels:
    - arg_meta: {out: T}
      kernel_name: edgekern::ones_out
      source: creation.cpp

- op: full.out
  signature: edgekern
  type_alias: {T: *numbers}
  kernels:
    - arg_meta: {out: T}
      kernel_name: edgekern::full_out
      source: creation.cpp

- op: full_like.out
  signature: edgekern
  type_alias: {T: *numbers}
  kernels:
    - arg_meta: {out: T}
      kernel_name: edgekern::full_like_out
      source: creation.cpp

- op: scalar_tensor.out
  signature: edgekern
  type_alias: {T: *numbers}
  kernels:
    - arg_meta: {out: T}
      kernel_name: edgekern::scalar_tensor_out
      source: creation.cpp

- op: fill.Scalar_out
  signature: edgekern
  type_alias: {T: *numbers}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::fill_scalar_out
      source: creation.cpp

- op: fill.Tensor_out
  signature: edgekern
  type_alias: {T: *numbers}
  kernels:
    - arg_meta: {self: T, value: [*numbers, any], out: T}
      kernel_name: edgekern::fill_tensor_out
      source: creation.cpp

- op: arange.out
  signature: edgekern
  type_alias: {T: &ordered [Float, Long, Half, Byte, Char, Short, Int, Double, BFloat16]}
  kernels:
    - arg_meta: {out: T}
      kernel_name: edgekern::arange_out
      source: creation.cpp

- op: arange.start_out
  signature: edgekern
  type_alias: {T: *ordered}
  kernels:
    - arg_meta: {out: T}
      kernel_name: edgekern::arange_start_out
      source: creation.cpp

- op: rand.out
  signature: edgekern
  type_alias:
    T: &random
      [Half, Float, Double, BFloat16, ComplexHalf, ComplexFloat, ComplexDouble]
  kernels:
    - arg_meta: {out: T}
      kernel_name: edgekern::rand_out
      source: random.cpp

- op: randn.out
  signature: edgekern
  type_alias: {T: *random}
  kernels:
    - arg_meta: {out: T}
      kernel_name: edgekern::randn_out
      source: random.cpp

- op: native_dropout.out
  signature: edgekern
  type_alias: {T: &floats [Half, Float, Double, BFloat16]}
  kernels:
    - arg_meta: {input: T, out0: T, out1: Bool}
      kernel_name: edgekern::native_dropout_out
      source: random.cpp
