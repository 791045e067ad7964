# Copies and views. Each takes its tensors in any dim order.
# Where a call may change the dtype, one that keeps it has a kernel that links no converter.

- op: permute_copy.out
  signature: edgekern
  type_alias:
    T: &all
      [Float, Long, Half, Byte, Char, Short, Int, Double, BFloat16, Bool, UInt16, UInt32, UInt64,
       ComplexHalf, ComplexFloat, ComplexDouble,
       QInt8, QUInt8, QInt32, QUInt4x2, QUInt2x4, Bits1x8, Bits2x4, Bits4x2, Bits8, Bits16,
       Float8_e5m2, Float8_e4m3fn, Float8_e5m2fnuz, Float8_e4m3fnuz]
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::permute_copy_out
      source: views.cpp

- op: transpose_copy.int_out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::transpose_copy_int_out
      source: views.cpp

- op: t_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::t_copy_out
      source: views.cpp

- op: flip.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::flip_out
      source: views.cpp

- op: expand_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::expand_copy_out
      source: views.cpp

- op: diagonal_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::diagonal_copy_out
      source: views.cpp

- op: unfold_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::unfold_copy_out
      source: views.cpp

# Its strides refer to memory, as in PyTorch. So here alone, the input's dim order changes values.
- op: as_strided_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::as_strided_copy_out
      source: views.cpp

- op: view_as_real_copy.out
  signature: edgekern
  kernels:
    - arg_meta: {self: ComplexHalf, out: Half}
      kernel_name: edgekern::view_as_real_copy_out
      source: views.cpp
    - arg_meta: {self: ComplexFloat, out: Float}
      kernel_name: edgekern::view_as_real_copy_out
      source: views.cpp
    - arg_meta: {self: ComplexDouble, out: Double}
      kernel_name: edgekern::view_as_real_copy_out
      source: views.cpp

- op: alias_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::alias_copy_out
      source: reshapes.cpp

- op: detach_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::alias_copy_out
      source: reshapes.cpp

- op: lift_fresh_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::alias_copy_out
      source: reshapes.cpp

- op: clone.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::clone_out
      source: reshapes.cpp

- op: view_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::view_copy_out
      source: reshapes.cpp

- op: squeeze_copy.dim_out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::squeeze_copy_dim_out
      source: reshapes.cpp

- op: squeeze_copy.dims_out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::squeeze_copy_dims_out
      source: reshapes.cpp

- op: unsqueeze_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::unsqueeze_copy_out
      source: reshapes.cpp

- op: pixel_shuffle.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::pixel_shuffle_out
      source: reshapes.cpp

- op: pixel_unshuffle.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::pixel_unshuffle_out
      source: reshapes.cpp

# On a CPU, host and device are one.
- func: >-
    et_copy::_h2d_copy.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::alias_copy_out
      source: reshapes.cpp

- func: >-
    et_copy::_d2h_copy.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::alias_copy_out
      source: reshapes.cpp

- func: >-
    dim_order_ops::_clone_dim_order.out(Tensor self, *, bool non_blocking=False,
    int[]? dim_order=None, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::clone_dim_order_out
      source: reshapes.cpp

- op: constant_pad_nd.out
  signature: edgekern
  type_alias:
    T: &numbers
      [Float, Long, Half, Byte, Char, Short, Int, Double, BFloat16, Bool, UInt16, UInt32, UInt64,
       ComplexHalf, ComplexFloat, ComplexDouble]
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::constant_pad_nd_out
      source: padding.cpp

- op: reflection_pad1d.out
  signature: edgekern
  type_alias:
    T: &padded
      [Float, Long, Half, Byte, Char, Short, Int, Double, BFloat16, ComplexFloat, ComplexDouble]
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::reflection_pad1d_out
      source: padding.cpp

- op: reflection_pad2d.out
  signature: edgekern
  type_alias: {T: *padded}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::reflection_pad2d_out
      source: padding.cpp

- op: reflection_pad3d.out
  signature: edgekern
  type_alias: {T: *padded}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::reflection_pad3d_out
      source: padding.cpp

- op: replication_pad1d.out
  signature: edgekern
  type_alias: {T: *padded}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::replication_pad1d_out
      source: padding.cpp

- op: replication_pad2d.out
  signature: edgekern
  type_alias: {T: *padded}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::replication_pad2d_out
      source: padding.cpp

- op: replication_pad3d.out
  signature: edgekern
  type_alias: {T: *padded}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::replication_pad3d_out
      source: padding.cpp

- op: tril.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::tril_out
      source: padding.cpp

- op: slice_copy.Tensor_out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::slice_copy_tensor_out
      source: slices.cpp

- op: select_copy.int_out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::select_copy_int_out
      source: slices.cpp

- op: narrow_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::narrow_copy_out
      source: slices.cpp

- op: split_copy.Tensor_out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::split_copy_tensor_out
      source: slices.cpp

- op: split_with_sizes_copy.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::split_with_sizes_copy_out
      source: slices.cpp

- op: unbind_copy.int_out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::unbind_copy_int_out
      source: slices.cpp

- op: slice_scatter.out
  signature: edgekern
  type_alias:
    T: *numbers
    Raw: &raw
      [QInt8, QUInt8, QInt32, QUInt4x2, QUInt2x4, Bits1x8, Bits2x4, Bits4x2, Bits8, Bits16,
       Float8_e5m2, Float8_e4m3fn, Float8_e5m2fnuz, Float8_e4m3fnuz]
  kernels:
    - arg_meta: {self: T, src: T, out: T}
      kernel_name: edgekern::slice_scatter_out
      source: slices.cpp
    - arg_meta: {self: Raw, src: Raw, out: Raw}
      kernel_name: edgekern::slice_scatter_out
      source: slices.cpp
    - arg_meta: {self: T, src: [*numbers, any], out: T}
      kernel_name: edgekern::slice_scatter_converting_out
      source: slices.cpp

- op: select_scatter.out
  signature: edgekern
  type_alias: {T: *numbers, Raw: *raw}
  kernels:
    - arg_meta: {self: T, src: T, out: T}
      kernel_name: edgekern::select_scatter_out
      source: slices.cpp
    - arg_meta: {self: Raw, src: Raw, out: Raw}
      kernel_name: edgekern::select_scatter_out
      source: slices.cpp
    - arg_meta: {self: T, src: [*numbers, any], out: T}
      kernel_name: edgekern::select_scatter_converting_out
      source: slices.cpp

- op: repeat.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::repeat_out
      source: joins.cpp

- op: roll.out
  signature: edgekern
  type_alias: {T: *all}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::roll_out
      source: joins.cpp

# A constraint would give all `tensors` one dtype, so the converting kernels leave them free.
- op: cat.out
  signature: edgekern
  type_alias: {T: *numbers, Raw: *raw}
  kernels:
    - arg_meta: {tensors: T, out: T}
      kernel_name: edgekern::cat_out
      source: joins.cpp
    - arg_meta: {tensors: Raw, out: Raw}
      kernel_name: edgekern::cat_out
      source: joins.cpp
    - arg_meta: {out: T}
      kernel_name: edgekern::cat_converting_out
      source: joins.cpp

- op: stack.out
  signature: edgekern
  type_alias: {T: *numbers, Raw: *raw}
  kernels:
    - arg_meta: {tensors: T, out: T}
      kernel_name: edgekern::stack_out
      source: joins.cpp
    - arg_meta: {tensors: Raw, out: Raw}
      kernel_name: edgekern::stack_out
      source: joins.cpp
    - arg_meta: {out: T}
      kernel_name: edgekern::stack_converting_out
      source: joins.cpp

- op: copy.out
  signature: edgekern
  type_alias: {T: *numbers, Raw: *raw}
  kernels:
    - arg_meta: {self: T, src: T, out: T}
      kernel_name: edgekern::copy_out
      source: casts.cpp
    - arg_meta: {self: Raw, src: Raw, out: Raw}
      kernel_name: edgekern::copy_out
      source: casts.cpp
    - arg_meta: {self: T, src: [*numbers, any], out: T}
      kernel_name: edgekern::copy_converting_out
      source: casts.cpp

- op: copy_
  signature: edgekern
  type_alias: {T: *numbers, Raw: *raw}
  kernels:
    - arg_meta: {self: T, src: T}
      kernel_name: edgekern::copy_
      source: casts.cpp
    - arg_meta: {self: Raw, src: Raw}
      kernel_name: edgekern::copy_
      source: casts.cpp
    - arg_meta: {self: T, src: [*numbers, any]}
      kernel_name: edgekern::copy_converting_
      source: casts.cpp

- op: _to_copy.out
  signature: edgekern
  type_alias: {Raw: *raw}
  kernels:
    - arg_meta: {self: [*numbers, any], out: [*numbers, any]}
      kernel_name: edgekern::to_copy_out
      source: casts.cpp
    - arg_meta: {self: Raw, out: Raw}
      kernel_name: edgekern::to_copy_out
      source: casts.cpp

- func: >-
    dim_order_ops::_to_dim_order_copy.out(Tensor self, *, bool non_blocking=False,
    int[]? dim_order=None, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: {T: *numbers, Raw: *raw}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::clone_dim_order_out
      source: reshapes.cpp
    - arg_meta: {self: Raw, out: Raw}
      kernel_name: edgekern::clone_dim_order_out
      source: reshapes.cpp
    - arg_meta: {self: [*numbers, any], out: T}
      kernel_name: edgekern::to_dim_order_copy_converting_out
      source: casts.cpp
