# yaml-language-server: $schema=../../yaml/operators.schema.json
- edgekern_format: 1

# Divides each row by its root mean square, and multiplies by `weight`.
- func: >-
    my::rms_norm.out(Tensor x, Tensor weight, float eps=1e-6, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  outputs:
    out: x
  type_alias:
    T: [Float, Double]
  kernels:
    - arg_meta:
        x: [T, contiguous]
        weight: [T, contiguous]
        out: [T, contiguous]
      kernel_name: my::rms_norm_out
