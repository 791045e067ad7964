- func: "my::scale_rows.out(Tensor x, Tensor? bias, float factor, *, Tensor(a!) out) -> Tensor(a!)"
  type_alias: {T: [Float, Half]}
  kernels:
    - arg_meta: {x: [T, contiguous], bias: [T, contiguous], out: [T, contiguous]}
      python: launchers.py:scale_rows

- func: "my::matmul.out(Tensor a, Tensor b, *, Tensor(a!) out) -> Tensor(a!)"
  kernels:
    - arg_meta: {a: [Float, any], b: [Float, any], out: [Float, contiguous]}
      python: launchers.py:matmul

- func: "my::both_ways.out(Tensor x, *, Tensor(a!) reversed, Tensor(b!) copy) -> ()"
  kernels:
    - arg_meta: {x: Float, reversed: Float, copy: Float}
      python: launchers.py:both_ways

- func: "my::take.out(Tensor x, Tensor index, *, Tensor(a!) out) -> Tensor(a!)"
  kernels:
    - arg_meta: {x: Float, index: Long, out: Float}
      python: launchers.py:take

- func: "my::shift_(Tensor(a!) self) -> Tensor(a!)"
  kernels:
    - arg_meta: {self: Float}
      python: launchers.py:shift_

- op: addcmul.out
  type_alias: {T: [Float, BFloat16, Char]}
  kernels:
    - arg_meta: {self: T, tensor1: T, tensor2: T, out: T}
      pointwise: elements.py:addcmul

- op: where.self_out
  kernels:
    - arg_meta: {condition: Bool, self: Double, other: Double, out: Double}
      pointwise: {function: "elements.py:where", operands: [self, other]}

- func: "my::step.out(Tensor x, Scalar size, str? style, int offset, *, Tensor(a!) out) -> Tensor(a!)"
  kernels:
    - arg_meta: {x: Char, out: [[Float, Char], any]}
      pointwise:
        function: elements.py:step
        operands: [x, size]
        promotion: int_to_float
        choices: {style: [near, far]}

- op: clamp.out
  kernels:
    - arg_meta: {self: Float, out: Float}
      pointwise: elements.py:clamp

- op: silu_
  kernels:
    - arg_meta: {self: Float}
      pointwise: silu
