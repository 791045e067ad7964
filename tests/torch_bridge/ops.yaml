# One operator for each form of schema. kernels.cpp implements them, some wrongly on purpose.
- func: bridge::scale.out(Tensor x, float f=2.0, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias: {T: [Float, Int]}
  dim_order_alias: {D: [contiguous, channels_last]}
  outputs: {out: x}
  kernels:
    - {arg_meta: {x: [T, D], out: [T, D]}, kernel_name: bridge::scale_out}

- func: bridge::bare.out(Tensor x, float f, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  kernels: [{kernel_name: bridge::scale_out}]

- func: bridge::quantize.per_tensor_out(Tensor x, float f, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  outputs: {out: x}
  kernels:
    - {arg_meta: {x: [Float, contiguous], out: [Char, contiguous]}, kernel_name: bridge::scale_out}

- func: bridge::to_nhwc.out(Tensor x, *, Tensor(a!) out) -> ()
  signature: edgekern
  outputs:
    out: {like: x, dim_order: channels_last}
  kernels: [{kernel_name: bridge::convert_out}]

- func: bridge::add(Tensor x, Tensor? y=None, *, Scalar alpha=1) -> Tensor
  provided_by: its out variant
  outputs:
    out:
      shape: x.shape if y is None else broadcast(x, y)
- func: >-
    bridge::add.out(Tensor x, Tensor? y=None, *, Scalar alpha=1, Tensor(a!) result) -> Tensor(a!)
  signature: edgekern
  kernels:
    - {arg_meta: {x: Float, y: Float, result: Float}, kernel_name: bridge::add_out}

- func: >-
    bridge::row_max.values(Tensor x, *, Tensor(a!) values, Tensor(b!) indices)
    -> (Tensor(a!), Tensor(b!))
  signature: edgekern
  outputs:
    values: {shape: "x.shape[:-1]"}
    indices: {shape: "x.shape[:-1]", dtype: Long}
  kernels:
    - arg_meta: {x: [Float, contiguous], values: [Float, contiguous], indices: [Long, contiguous]}
      kernel_name: bridge::row_max_out

- func: bridge::join.out(Tensor[] parts, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  outputs:
    out:
      shape: sum(part.numel() for part in parts)
  kernels: [{kernel_name: bridge::join_out}]

- func: bridge::cut.out(Tensor x, int[] lengths=[1, 3], *, Tensor(a!)[] out) -> ()
  signature: edgekern
  outputs:
    out:
      shape: "[[n] for n in lengths]"
  kernels: [{kernel_name: bridge::cut_out}]

# Has no tensor inputs. It writes a number for each argument.
- func: >-
    bridge::echo.out(int n, SymBool b, str s, Scalar? v, float[] fs, bool[] bs, int[2] pair=7,
    ScalarType dtype=Double, MemoryFormat? format=None, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  outputs:
    out: {shape: [9], dtype: dtype}
  kernels: [{kernel_name: bridge::echo_out}]

- func: bridge::negate_(Tensor(a!) x) -> ()
  signature: edgekern
  kernels: [{arg_meta: {x: Float}, kernel_name: bridge::negate_}]

- func: bridge::accumulate.out(Tensor x, Tensor(a!) total, *, Tensor(b!) out) -> Tensor(b!)
  signature: edgekern
  outputs: {out: x}
  kernels:
    - {arg_meta: {x: Float, total: Float, out: Float}, kernel_name: bridge::accumulate_out}

# Takes `blocks` pieces of scratch memory, of `size` bytes each.
- func: bridge::scratch.out(int blocks, int size, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  outputs:
    out: {shape: [], dtype: Long}
  kernels: [{kernel_name: bridge::scratch_out}]

# The default shape is wrong for this one: it doubles the first dimension.
- func: bridge::twice.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  kernels: [{kernel_name: bridge::twice_out}]

# Meant as a copy. The Int kernel is off by one, and the default kernel ignores dim orders.
- func: bridge::faulty.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  outputs: {out: x}
  kernels:
    - {arg_meta: {x: Float, out: Float}, kernel_name: bridge::copy_out}
    - {arg_meta: {x: Int, out: Int}, kernel_name: bridge::off_by_one_out}
    - {kernel_name: bridge::copy_bytes_out}
