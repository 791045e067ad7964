# Matrix products and convolutions. Each has a kernel for Float alone, so that a float model links
# no conversions, and one for the other dtypes.

- op: addmm.out
  signature: edgekern
  type_alias: &numbers
    T: [Half, BFloat16, Double, Byte, Char, Short, Int, Long, ComplexFloat, ComplexDouble]
  kernels:
    - arg_meta: {self: Float, mat1: Float, mat2: Float, out: Float}
      kernel_name: edgekern::addmm_out
      source: matrix_products.cpp
    - arg_meta: {self: T, mat1: T, mat2: T, out: T}
      kernel_name: edgekern::addmm_converting_out
      source: matrix_products_converting.cpp

- op: bmm.out
  signature: edgekern
  type_alias: *numbers
  kernels:
    - arg_meta: {self: Float, mat2: Float, out: Float}
      kernel_name: edgekern::bmm_out
      source: matrix_products.cpp
    - arg_meta: {self: T, mat2: T, out: T}
      kernel_name: edgekern::bmm_converting_out
      source: matrix_products_converting.cpp

- op: mm.out
  signature: edgekern
  type_alias: *numbers
  kernels:
    - arg_meta: {self: Float, mat2: Float, out: Float}
      kernel_name: edgekern::mm_out
      source: matrix_products.cpp
    - arg_meta: {self: T, mat2: T, out: T}
      kernel_name: edgekern::mm_converting_out
      source: matrix_products_converting.cpp

- op: convolution.out
  signature: edgekern
  type_alias: {T: [Half, BFloat16, Double, Byte, Char, Short, Int, Long]}
  kernels:
    - arg_meta: {input: Float, weight: Float, bias: Float, out: Float}
      kernel_name: edgekern::convolution_out
      source: convolution.cpp
    - arg_meta: {input: T, weight: T, bias: T, out: T}
      kernel_name: edgekern::convolution_converting_out
      source: convolution_converting.cpp

- op: convolution_backward.out
  signature: edgekern
  type_alias: {T: [Float, Half, BFloat16, Double]}
  kernels:
    - arg_meta: {grad_output: T, input: T, weight: T, out0: T, out1: T, out2: T}
      kernel_name: edgekern::convolution_backward_out
      source: convolution_backward.cpp
