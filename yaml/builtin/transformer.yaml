# Fused operators for transformers, written in the kernel language. Each computes in float32, and
# rounds once as it stores. docs/transformer.md describes them.

- func: >-
    edgekern::add_rms_norm.out(Tensor x, Tensor residual, Tensor weight, float eps, *,
    Tensor(a!) out, Tensor(b!) summed) -> (Tensor(a!), Tensor(b!))
  type_alias: &floats {T: [Float, Half, BFloat16]}
  device: &both [CPU, CUDA]
  outputs: {out: x, summed: x}
  kernels:
    - arg_meta:
        {x: &rows [T, contiguous], residual: *rows, weight: *rows, out: *rows, summed: *rows}
      python: ../../kernels/python/norms.py:add_rms_norm

- func: >-
    edgekern::add_layer_norm.out(Tensor x, Tensor residual, Tensor weight, Tensor bias, float eps, *,
    Tensor(a!) out, Tensor(b!) summed) -> (Tensor(a!), Tensor(b!))
  type_alias: *floats
  device: *both
  outputs: {out: x, summed: x}
  kernels:
    - arg_meta: {x: *rows, residual: *rows, weight: *rows, bias: *rows, out: *rows, summed: *rows}
      python: ../../kernels/python/norms.py:add_layer_norm

- func: >-
    edgekern::masked_softmax.out(Tensor x, Tensor? mask=None, float scale=1.0, *,
    Tensor(a!) out) -> Tensor(a!)
  type_alias: *floats
  device: *both
  outputs: {out: x}
  kernels:
    - arg_meta: {x: *rows, mask: [Bool, contiguous], out: *rows}
      python: ../../kernels/python/softmax.py:masked_softmax
    - arg_meta: {x: *rows, mask: *rows, out: *rows}
      python: ../../kernels/python/softmax.py:masked_softmax

- func: >-
    edgekern::bias_gelu.out(Tensor x, Tensor bias, str approximate="none", *,
    Tensor(a!) out) -> Tensor(a!)
  type_alias: *floats
  device: *both
  outputs: {out: x}
  kernels:
    - arg_meta: {x: *rows, bias: *rows, out: *rows}
      python: ../../kernels/python/activations.py:bias_gelu

- func: "edgekern::swiglu.out(Tensor gate, Tensor up, *, Tensor(a!) out) -> Tensor(a!)"
  type_alias: *floats
  device: *both
  outputs: {out: gate}
  kernels:
    - arg_meta: {gate: *rows, up: *rows, out: *rows}
      python: ../../kernels/python/activations.py:swiglu

- func: >-
    edgekern::rope.out(Tensor x, Tensor cos, Tensor sin, bool interleaved=False, *,
    Tensor(a!) out) -> Tensor(a!)
  type_alias: *floats
  device: *both
  outputs: {out: x}
  kernels:
    - arg_meta: {x: *rows, cos: *rows, sin: *rows, out: *rows}
      python: ../../kernels/python/rope.py:rope

- func: >-
    edgekern::attention.out(Tensor query, Tensor key, Tensor value, Tensor? mask=None,
    bool causal=False, float? scale=None, int start=0, *, Tensor(a!) out) -> Tensor(a!)
  type_alias: *floats
  device: *both
  outputs:
    out:
      shape: query.shape[:-1] + [value.size(-1)]
  kernels:
    - arg_meta:
        {query: &heads [T, any], key: *heads, value: *heads, mask: [Bool, contiguous], out: *rows}
      python: ../../kernels/python/attention.py:attention
    - arg_meta: {query: *heads, key: *heads, value: *heads, mask: *rows, out: *rows}
      python: ../../kernels/python/attention.py:attention
