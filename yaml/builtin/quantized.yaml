# ExecuTorch's quantized operators, as PyTorch and ExecuTorch define them in Python.
# All their arithmetic is in Float.

- func: >-
    quantized_decomposed::quantize_per_tensor.out(Tensor input, float scale, int zero_point, int
    quant_min, int quant_max, ScalarType dtype, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: &aliases
    Code: [Byte, Char, Short, UInt16, Int]
    Real: [Float, Half, BFloat16, Double]
    Scale: [Float, Half, BFloat16, Double]
    Zero: [Long, Int, Short, Char, Byte, Float, Half, BFloat16, Double]
    Narrow: [Float, Half, BFloat16]
    Index: [Long, Int]
  kernels:
    - arg_meta: {input: Real, out: Code}
      kernel_name: edgekern::quantize_per_tensor_out
      source: quantize.cpp

- func: >-
    quantized_decomposed::quantize_per_tensor.Tensor_out(Tensor input, Tensor scale, Tensor
    zero_point, int quant_min, int quant_max, ScalarType dtype, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta: {input: Real, scale: Scale, zero_point: Zero, out: Code}
      kernel_name: edgekern::quantize_per_tensor_tensor_out
      source: quantize.cpp

- func: >-
    quantized_decomposed::quantize_per_channel.out(Tensor input, Tensor scales, Tensor zero_points,
    int axis, int quant_min, int quant_max, ScalarType dtype, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta: {input: Real, scales: Scale, zero_points: Zero, out: Code}
      kernel_name: edgekern::quantize_per_channel_out
      source: quantize.cpp

- func: >-
    quantized_decomposed::quantize_per_token.out(Tensor input, Tensor scales, Tensor zero_points,
    int quant_min, int quant_max, ScalarType dtype, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta: {input: Real, scales: Scale, zero_points: Zero, out: Code}
      kernel_name: edgekern::quantize_per_token_out
      source: quantize.cpp

- func: >-
    quantized_decomposed::dequantize_per_tensor.out(Tensor input, float scale, int zero_point, int
    quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None, Tensor(a!) out) ->
    Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta: {input: Code, out: Real}
      kernel_name: edgekern::dequantize_per_tensor_out
      source: quantize.cpp

- func: >-
    quantized_decomposed::dequantize_per_tensor.Tensor_out(Tensor input, Tensor scale, Tensor
    zero_point, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None,
    Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta: {input: Code, scale: Scale, zero_point: Zero, out: Real}
      kernel_name: edgekern::dequantize_per_tensor_tensor_out
      source: quantize.cpp

- func: >-
    quantized_decomposed::dequantize_per_channel.out(Tensor input, Tensor scales, Tensor?
    zero_points, int axis, int quant_min, int quant_max, ScalarType dtype, *, ScalarType?
    out_dtype=None, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta: {input: Code, scales: Scale, zero_points: Zero, out: Real}
      kernel_name: edgekern::dequantize_per_channel_out
      source: quantize.cpp

- func: >-
    quantized_decomposed::dequantize_per_token.out(Tensor input, Tensor scales, Tensor zero_points,
    int quant_min, int quant_max, ScalarType dtype, ScalarType output_dtype, *, Tensor(a!) out) ->
    Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta: {input: Code, scales: Scale, zero_points: Zero, out: Real}
      kernel_name: edgekern::dequantize_per_token_out
      source: quantize.cpp

- func: >-
    quantized_decomposed::add.out(Tensor a, float a_scale, int a_zero_point, int a_quant_min, int
    a_quant_max, Tensor b, float b_scale, int b_zero_point, int b_quant_min, int b_quant_max, float
    out_scale, int out_zero_point, int out_quant_min, int out_quant_max, *, Tensor(a!) out) ->
    Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta: {a: Code, b: Code, out: Code}
      kernel_name: edgekern::quantized_add_out
      source: quantize.cpp

- func: >-
    quantized_decomposed::choose_qparams.Tensor_out(Tensor input, int quant_min, int quant_max,
    float eps, ScalarType dtype, *, Tensor(a!) scale_out, Tensor(b!) zero_point_out) -> (Tensor(a!),
    Tensor(b!))
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta: {input: Real, scale_out: Double, zero_point_out: Long}
      kernel_name: edgekern::choose_qparams_out
      source: choose_qparams.cpp

- func: >-
    quantized_decomposed::choose_qparams_per_token_asymmetric.out(Tensor input, ScalarType dtype, *,
    Tensor(a!) scale_out, Tensor(b!) zero_point_out) -> (Tensor(a!), Tensor(b!))
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta: {input: Real, scale_out: Double, zero_point_out: Long}
      kernel_name: edgekern::choose_qparams_per_token_out
      source: choose_qparams.cpp

- func: >-
    quantized_decomposed::embedding_byte.out(Tensor weight, Tensor weight_scales, Tensor?
    weight_zero_points, int weight_quant_min, int weight_quant_max, Tensor indices, *, Tensor(a!)
    out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta:
        weight: [[Byte, Char], any]
        weight_scales: Narrow
        weight_zero_points: Narrow
        indices: Index
        out: Narrow
      kernel_name: edgekern::embedding_byte_out
      source: quantized_weights.cpp

- func: >-
    quantized_decomposed::embedding_byte.dtype_out(Tensor weight, Tensor weight_scales, Tensor?
    weight_zero_points, int weight_quant_min, int weight_quant_max, Tensor indices, *, ScalarType?
    dtype=None, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta:
        weight: [[Byte, Char], any]
        weight_scales: Narrow
        weight_zero_points: Narrow
        indices: Index
        out: Real
      kernel_name: edgekern::embedding_byte_dtype_out
      source: quantized_weights.cpp

- func: >-
    quantized_decomposed::embedding_4bit.out(Tensor weight, Tensor weight_scales, Tensor?
    weight_zero_points, int weight_quant_min, int weight_quant_max, Tensor indices, *, Tensor(a!)
    out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta:
        weight: Byte
        weight_scales: Narrow
        weight_zero_points: Narrow
        indices: Index
        out: Narrow
      kernel_name: edgekern::embedding_4bit_out
      source: quantized_weights.cpp

- func: >-
    quantized_decomposed::embedding_4bit.dtype_out(Tensor weight, Tensor weight_scales, Tensor?
    weight_zero_points, int weight_quant_min, int weight_quant_max, Tensor indices, ScalarType?
    dtype=None, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta:
        weight: Byte
        weight_scales: Narrow
        weight_zero_points: Narrow
        indices: Index
        out: Real
      kernel_name: edgekern::embedding_4bit_dtype_out
      source: quantized_weights.cpp

- func: >-
    quantized_decomposed::embedding_2bit.out(Tensor weight, Tensor weight_scales, Tensor?
    weight_zero_points, int weight_quant_min, int weight_quant_max, Tensor indices, *, Tensor(a!)
    out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta:
        weight: Byte
        weight_scales: Narrow
        weight_zero_points: Narrow
        indices: Index
        out: Narrow
      kernel_name: edgekern::embedding_2bit_out
      source: quantized_weights.cpp

- func: >-
    quantized_decomposed::embedding_2bit.dtype_out(Tensor weight, Tensor weight_scales, Tensor?
    weight_zero_points, int weight_quant_min, int weight_quant_max, Tensor indices, ScalarType?
    dtype=None, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta:
        weight: Byte
        weight_scales: Narrow
        weight_zero_points: Narrow
        indices: Index
        out: Real
      kernel_name: edgekern::embedding_2bit_dtype_out
      source: quantized_weights.cpp

- func: >-
    quantized_decomposed::mixed_mm.out(Tensor input, Tensor weight, Tensor weight_scales, Tensor?
    weight_zero_points, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta:
        input: Narrow
        weight: Char
        weight_scales: Narrow
        weight_zero_points: Narrow
        out: Narrow
      kernel_name: edgekern::mixed_mm_out
      source: quantized_weights.cpp

- func: >-
    quantized_decomposed::mixed_linear.out(Tensor input, Tensor weight, Tensor weight_scales,
    Tensor? weight_zero_points, ScalarType? dtype=None, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: *aliases
  kernels:
    - arg_meta:
        input: Narrow
        weight: Char
        weight_scales: Narrow
        weight_zero_points: Narrow
        out: Real
      kernel_name: edgekern::mixed_linear_out
      source: quantized_weights.cpp
