# Operators that take places from tensors. Each takes its tensors in any dim order.

- op: embedding.out
  signature: edgekern
  type_alias:
    T: &all
      [Float, Long, Half, Byte, Char, Short, Int, Double, BFloat16, Bool, UInt16, UInt32, UInt64,
       ComplexHalf, ComplexFloat, ComplexDouble,
       QInt8, QUInt8, QInt32, QUInt4x2, QUInt2x4, Bits1x8, Bits2x4, Bits4x2, Bits8, Bits16,
       Float8_e5m2, Float8_e4m3fn, Float8_e5m2fnuz, Float8_e4m3fnuz]
    I: &indices [Long, Int]
  kernels:
    - arg_meta: {weight: T, indices: I, out: T}
      kernel_name: edgekern::embedding_out
      source: indexing.cpp

- op: index_select.out
  signature: edgekern
  type_alias: {T: *all, I: *indices}
  kernels:
    - arg_meta: {self: T, index: I, out: T}
      kernel_name: edgekern::index_select_out
      source: indexing.cpp

- op: repeat_interleave.Tensor_out
  signature: edgekern
  type_alias: {I: *indices}
  kernels:
    - arg_meta: {repeats: I, out: I}
      kernel_name: edgekern::repeat_interleave_tensor_out
      source: indexing.cpp

# A constraint would give all `indices` one dtype, but Long, Int, Bool and Byte may be mixed.
- op: index.Tensor_out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::index_tensor_out
      source: indexing.cpp

- op: index_put.out
  signature: edgekern
  type_alias:
    T: &numbers
      [Float, Long, Half, Byte, Char, Short, Int, Double, BFloat16, Bool, UInt16, UInt32, UInt64,
       ComplexHalf, ComplexFloat, ComplexDouble]
  kernels:
    - arg_meta: {self: T, values: T, out: T}
      kernel_name: edgekern::index_put_out
      source: indexing.cpp

- op: index_put_
  signature: edgekern
  type_alias: {T: *numbers}
  kernels:
    - arg_meta: {self: T, values: T}
      kernel_name: edgekern::index_put_
      source: indexing.cpp

- op: gather.out
  signature: edgekern
  type_alias: {T: *all, I: *indices}
  kernels:
    - arg_meta: {self: T, index: I, out: T}
      kernel_name: edgekern::gather_out
      source: gather_scatter.cpp

- op: scatter.src_out
  signature: edgekern
  type_alias: {T: *all, I: *indices}
  kernels:
    - arg_meta: {self: T, index: I, src: T, out: T}
      kernel_name: edgekern::scatter_src_out
      source: gather_scatter.cpp

- op: scatter.value_out
  signature: edgekern
  type_alias: {T: *numbers, I: *indices}
  kernels:
    - arg_meta: {self: T, index: I, out: T}
      kernel_name: edgekern::scatter_value_out
      source: gather_scatter.cpp

- op: scatter_add.out
  signature: edgekern
  type_alias: {T: *numbers, I: *indices}
  kernels:
    - arg_meta: {self: T, index: I, src: T, out: T}
      kernel_name: edgekern::scatter_add_out
      source: gather_scatter.cpp

- op: masked_select.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, mask: Bool, out: T}
      kernel_name: edgekern::masked_select_out
      source: masks.cpp

- op: masked_scatter.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, mask: Bool, source: T, out: T}
      kernel_name: edgekern::masked_scatter_out
      source: masks.cpp

- op: nonzero.out
  signature: edgekern
  type_alias: {T: *numbers}
  kernels:
    - arg_meta: {self: T, out: Long}
      kernel_name: edgekern::nonzero_out
      source: masks.cpp
