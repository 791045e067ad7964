# The ATen operators that edgekern implements. Each `source` is a file in kernels/cpu/ops/.

- op: _native_batch_norm_legit_no_training.out
  signature: edgekern
  kernels:
    - arg_meta:
        input: [Float, any]
        weight: [Float, any]
        bias: [Float, any]
        running_mean: [Float, any]
        running_var: [Float, any]
        out0: [Float, any]
        out1: [Float, any]
        out2: [Float, any]
      kernel_name: edgekern::batch_norm_no_training_out
      source: batch_norm.cpp

- op: _softmax.out
  signature: edgekern
  kernels:
    - arg_meta: {self: [Float, any], out: [Float, any]}
      kernel_name: edgekern::softmax_out
      source: softmax.cpp

- op: avg_pool2d.out
  signature: edgekern
  kernels:
    - arg_meta: {self: [Float, any], out: [Float, any]}
      kernel_name: edgekern::avg_pool2d_out
      source: avg_pool2d.cpp
