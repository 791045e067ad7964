# Pooling and resampling of images. Each `source` is a file in kernels/cpu/ops/.
# Where Float has a kernel of its own, a model with only Float links no converting code.

- op: avg_pool2d.out
  signature: edgekern
  type_alias: {T: [Long, Half, BFloat16, Double]}
  kernels:
    - arg_meta: {self: Float, out: Float}
      kernel_name: edgekern::avg_pool2d_out
      source: pooling.cpp
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::converting_avg_pool2d_out
      source: pooling.cpp

- op: _adaptive_avg_pool2d.out
  signature: edgekern
  type_alias: {T: [Half, BFloat16, Double]}
  kernels:
    - arg_meta: {self: Float, out: Float}
      kernel_name: edgekern::adaptive_avg_pool2d_out
      source: pooling.cpp
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::converting_adaptive_avg_pool2d_out
      source: pooling.cpp

- op: max_pool2d_with_indices.out
  signature: edgekern
  type_alias: {T: [Byte, Char, Short, Int, Long, Half, BFloat16, Float, Double]}
  kernels:
    - arg_meta: {self: T, out: T, indices: Long}
      kernel_name: edgekern::max_pool2d_out
      source: pooling.cpp

- op: max_pool2d_with_indices_backward.grad_input
  signature: edgekern
  type_alias:
    T: &floats [Half, BFloat16, Float, Double]
  kernels:
    - arg_meta: {grad_output: T, self: T, indices: Long, grad_input: T}
      kernel_name: edgekern::max_pool2d_backward_out
      source: pooling.cpp

- op: upsample_nearest2d.vec_out
  signature: edgekern
  type_alias:
    T: &pixels [Byte, Half, BFloat16, Float, Double]
  kernels:
    - arg_meta: {input: T, out: T}
      kernel_name: edgekern::upsample_nearest2d_out
      source: resampling.cpp

- op: upsample_bilinear2d.vec_out
  signature: edgekern
  type_alias: {T: *pixels}
  kernels:
    - arg_meta: {input: T, out: T}
      kernel_name: edgekern::upsample_bilinear2d_out
      source: resampling.cpp

- op: _upsample_bilinear2d_aa.out
  signature: edgekern
  type_alias: {T: *pixels}
  kernels:
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::upsample_bilinear2d_aa_out
      source: resampling.cpp

- op: grid_sampler_2d.out
  signature: edgekern
  type_alias: {T: *floats}
  kernels:
    - arg_meta: {input: T, grid: T, out: T}
      kernel_name: edgekern::grid_sampler_2d_out
      source: resampling.cpp
