# Softmax and the norms. Each `source` is a file in kernels/cpu/ops/.
# Where Float has a kernel of its own, a model with only Float links no converting code.

- op: _softmax.out
  signature: edgekern
  type_alias:
    T: &others [Half, BFloat16, Double]
  kernels:
    - arg_meta: {self: Float, out: Float}
      kernel_name: edgekern::softmax_out
      source: softmax.cpp
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::converting_softmax_out
      source: softmax.cpp

- op: _log_softmax.out
  signature: edgekern
  type_alias: {T: *others}
  kernels:
    - arg_meta: {self: Float, out: Float}
      kernel_name: edgekern::log_softmax_out
      source: softmax.cpp
    - arg_meta: {self: T, out: T}
      kernel_name: edgekern::converting_log_softmax_out
      source: softmax.cpp

- op: _native_batch_norm_legit_no_training.out
  signature: edgekern
  type_alias:
    T: &floats [Half, BFloat16, Float, Double]
    Parameter: *floats
    Statistic: *floats
  kernels:
    - arg_meta:
        input: Float
        weight: Float
        bias: Float
        running_mean: Float
        running_var: Float
        out0: Float
        out1: Float
        out2: Float
      kernel_name: edgekern::batch_norm_no_training_out
      source: norms.cpp
    - arg_meta:
        input: T
        weight: Parameter
        bias: Parameter
        running_mean: Parameter
        running_var: Parameter
        out0: T
        out1: Statistic
        out2: Statistic
      kernel_name: edgekern::converting_batch_norm_no_training_out
      source: norms.cpp

- op: _native_batch_norm_legit.out
  signature: edgekern
  type_alias: {T: *floats, Parameter: *floats, Statistic: *floats}
  kernels:
    - arg_meta:
        input: T
        weight: Parameter
        bias: Parameter
        running_mean: Parameter
        running_var: Parameter
        out: T
        save_mean: Statistic
        save_invstd: Statistic
      kernel_name: edgekern::batch_norm_out
      source: norms.cpp

- op: _native_batch_norm_legit.no_stats_out
  signature: edgekern
  type_alias: {T: *floats, Parameter: *floats, Statistic: *floats}
  kernels:
    - arg_meta:
        input: T
        weight: Parameter
        bias: Parameter
        out: T
        save_mean: Statistic
        save_invstd: Statistic
      kernel_name: edgekern::batch_norm_no_stats_out
      source: norms.cpp

- op: native_layer_norm.out
  signature: edgekern
  type_alias: {T: *floats, Parameter: *floats, Statistic: *floats}
  kernels:
    - arg_meta:
        input: T
        weight: Parameter
        bias: Parameter
        out0: T
        out1: Statistic
        out2: Statistic
      kernel_name: edgekern::layer_norm_out
      source: norms.cpp

- op: native_group_norm.out
  signature: edgekern
  type_alias: {T: *floats, Parameter: *floats, Statistic: *floats}
  kernels:
    - arg_meta:
        input: T
        weight: Parameter
        bias: Parameter
        out0: T
        out1: Statistic
        out2: Statistic
      kernel_name: edgekern::group_norm_out
      source: norms.cpp
