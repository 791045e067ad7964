# ATen's pointwise operators. Each `pointwise` names a function in kernels/python/pointwise.py.
#
# Tensors choose their dtypes freely from their lists, and may have any dim orders. As in PyTorch,
# a call fails if `out` cannot hold the promoted dtype, as Int cannot hold Float.

# Arithmetic

- op: add.out
  kernels:
    - arg_meta:
        self: &all
          [[Float, Half, BFloat16, Double, Byte, Char, Short, Int, Long, Bool,
            ComplexFloat, ComplexDouble], any]
        other: *all
        out: *all
      pointwise: add

- op: add.Scalar_out
  kernels:
    - arg_meta: {self: *all, out: *all}
      pointwise: {function: add, operands: [self, other]}

- op: sub.out
  kernels:
    - arg_meta:
        self: &numbers
          [[Float, Half, BFloat16, Double, Byte, Char, Short, Int, Long,
            ComplexFloat, ComplexDouble], any]
        other: *numbers
        out: *numbers
      pointwise: sub

- op: sub.Scalar_out
  kernels:
    - arg_meta: {self: *numbers, out: *numbers}
      pointwise: {function: sub, operands: [self, other]}

- op: rsub.Scalar_out
  kernels:
    - arg_meta: {self: *numbers, out: *numbers}
      pointwise: {function: rsub, operands: [self, other]}

- op: mul.out
  kernels:
    - arg_meta:
        self: &every
          [[Float, Half, BFloat16, Double, Byte, Char, Short, Int, Long, Bool,
            ComplexFloat, ComplexDouble, UInt16, UInt32, UInt64], any]
        other: *every
        out: *every
      pointwise: mul

- op: mul.Scalar_out
  kernels:
    - arg_meta: {self: *every, out: *every}
      pointwise: {function: mul, operands: [self, other]}

- op: div.out
  kernels:
    - arg_meta:
        self: *all
        other: *all
        out: &inexact [[Float, Half, BFloat16, Double, ComplexFloat, ComplexDouble], any]
      pointwise: {function: div, promotion: int_to_float}

- op: div.Scalar_out
  kernels:
    - arg_meta: {self: *all, out: *inexact}
      pointwise: {function: div, operands: [self, other], promotion: int_to_float}

- op: div.out_mode
  kernels:
    - arg_meta:
        self: &reals [[Float, Half, BFloat16, Double, Byte, Char, Short, Int, Long, Bool], any]
        other: *reals
        out: &ordered [[Float, Half, BFloat16, Double, Byte, Char, Short, Int, Long], any]
      pointwise: {function: div, choices: {rounding_mode: [trunc, floor]}}

- op: div.Scalar_mode_out
  kernels:
    - arg_meta: {self: *reals, out: *ordered}
      pointwise: {function: div, operands: [self, other], choices: {rounding_mode: [trunc, floor]}}

- op: floor_divide.out
  kernels:
    - arg_meta: {self: *reals, other: *reals, out: *ordered}
      pointwise: floor_divide

- op: fmod.Tensor_out
  kernels:
    - arg_meta: {self: *reals, other: *reals, out: *ordered}
      pointwise: {function: fmod, rounds_scalars: true}

- op: fmod.Scalar_out
  kernels:
    - arg_meta: {self: *reals, out: *ordered}
      pointwise: {function: fmod, operands: [self, other], rounds_scalars: true}

- op: remainder.Tensor_out
  kernels:
    - arg_meta: {self: *reals, other: *reals, out: *ordered}
      pointwise: {function: remainder, rounds_scalars: true}

- op: remainder.Scalar_out
  kernels:
    - arg_meta: {self: *reals, out: *ordered}
      pointwise: {function: remainder, operands: [self, other], rounds_scalars: true}

- op: pow.Tensor_Tensor_out
  kernels:
    - arg_meta: {self: *reals, exponent: *reals, out: *ordered}
      pointwise: {function: pow, rounds_scalars: true}

- op: pow.Tensor_Scalar_out
  kernels:
    - arg_meta: {self: *reals, out: *reals}
      pointwise: {function: pow, operands: [self, exponent], rounds_scalars: true}

- op: pow.Scalar_out
  kernels:
    - arg_meta: {exponent: *reals, out: *ordered}
      pointwise: {function: pow, operands: [self, exponent], rounds_scalars: true}

- op: reciprocal.out
  kernels:
    - arg_meta: {self: *all, out: *inexact}
      pointwise: {function: reciprocal, promotion: int_to_float}

- op: neg.out
  kernels:
    - arg_meta: {self: *numbers, out: *numbers}
      pointwise: neg

- op: _conj_physical.out
  kernels:
    - arg_meta: {self: [ComplexFloat, any], out: [ComplexFloat, any]}
      kernel_name: edgekern::conj_complex_float_out
      signature: edgekern
      source: conjugate.cpp
    - arg_meta: {self: *all, out: *all}
      pointwise: conj

- op: abs.out
  kernels:
    - arg_meta: {self: *numbers, out: *numbers}
      pointwise: abs

- op: sign.out
  kernels:
    - arg_meta: {self: *reals, out: *reals}
      pointwise: sign

# Rounding

- op: ceil.out
  kernels:
    - arg_meta: {self: *ordered, out: *ordered}
      pointwise: ceil

- op: floor.out
  kernels:
    - arg_meta: {self: *ordered, out: *ordered}
      pointwise: floor

- op: round.out
  kernels:
    - arg_meta: {self: *ordered, out: *ordered}
      pointwise: round

- op: trunc.out
  kernels:
    - arg_meta: {self: *ordered, out: *ordered}
      pointwise: trunc

# Comparison and choice

- op: eq.Tensor_out
  kernels:
    - arg_meta: {self: *every, other: *every, out: *reals}
      pointwise: eq

- op: eq.Scalar_out
  kernels:
    - arg_meta: {self: *every, out: *reals}
      pointwise: {function: eq, operands: [self, other]}

- op: ne.Tensor_out
  kernels:
    - arg_meta: {self: *every, other: *every, out: *reals}
      pointwise: ne

- op: ne.Scalar_out
  kernels:
    - arg_meta: {self: *every, out: *reals}
      pointwise: {function: ne, operands: [self, other]}

- op: lt.Tensor_out
  kernels:
    - arg_meta: {self: *reals, other: *reals, out: *reals}
      pointwise: lt

- op: lt.Scalar_out
  kernels:
    - arg_meta: {self: *reals, out: *reals}
      pointwise: {function: lt, operands: [self, other]}

- op: le.Tensor_out
  kernels:
    - arg_meta: {self: *reals, other: *reals, out: *reals}
      pointwise: le

- op: le.Scalar_out
  kernels:
    - arg_meta: {self: *reals, out: *reals}
      pointwise: {function: le, operands: [self, other]}

- op: gt.Tensor_out
  kernels:
    - arg_meta: {self: *reals, other: *reals, out: *reals}
      pointwise: gt

- op: gt.Scalar_out
  kernels:
    - arg_meta: {self: *reals, out: *reals}
      pointwise: {function: gt, operands: [self, other]}

- op: ge.Tensor_out
  kernels:
    - arg_meta: {self: *reals, other: *reals, out: *reals}
      pointwise: ge

- op: ge.Scalar_out
  kernels:
    - arg_meta: {self: *reals, out: *reals}
      pointwise: {function: ge, operands: [self, other]}

- op: isnan.out
  kernels:
    - arg_meta: {self: *all, out: Bool}
      pointwise: {function: isnan, promotion: int_to_float}

- op: isinf.out
  kernels:
    - arg_meta: {self: *all, out: Bool}
      pointwise: {function: isinf, promotion: int_to_float}

- op: maximum.out
  kernels:
    - arg_meta: {self: *reals, other: *reals, out: *reals}
      pointwise: maximum

- op: minimum.out
  kernels:
    - arg_meta: {self: *reals, other: *reals, out: *reals}
      pointwise: minimum

- op: clamp.out
  kernels:
    - arg_meta: {self: *reals, out: *reals}
      pointwise: {function: clamp, operands: [self, min, max]}

- op: clamp.Tensor_out
  kernels:
    - arg_meta: {self: *reals, min: *reals, max: *reals, out: *reals}
      pointwise: clamp

- op: hardtanh.out
  kernels:
    - arg_meta: {self: *ordered, out: *ordered}
      pointwise: clamp

- op: where.self_out
  kernels:
    - arg_meta: {condition: Bool, self: *every, other: *every, out: *every}
      pointwise: {function: where, operands: [self, other]}

- op: masked_fill.Scalar_out
  kernels:
    - arg_meta: {self: *all, mask: Bool, out: *all}
      pointwise: {function: masked_fill, operands: [self]}

# Bits, and logic. A tensor that is no operand reaches the function as bools.

- op: bitwise_and.Tensor_out
  kernels:
    - arg_meta:
        self: &bits [[Bool, Byte, Char, Short, Int, Long], any]
        other: *bits
        out: *bits
      pointwise: bitwise_and

- op: bitwise_and.Scalar_out
  kernels:
    - arg_meta: {self: *bits, out: *bits}
      pointwise: {function: bitwise_and, operands: [self, other]}

- op: bitwise_or.Tensor_out
  kernels:
    - arg_meta: {self: *bits, other: *bits, out: *bits}
      pointwise: bitwise_or

- op: bitwise_or.Scalar_out
  kernels:
    - arg_meta: {self: *bits, out: *bits}
      pointwise: {function: bitwise_or, operands: [self, other]}

- op: bitwise_xor.Tensor_out
  kernels:
    - arg_meta: {self: *bits, other: *bits, out: *bits}
      pointwise: bitwise_xor

- op: bitwise_xor.Scalar_out
  kernels:
    - arg_meta: {self: *bits, out: *bits}
      pointwise: {function: bitwise_xor, operands: [self, other]}

- op: bitwise_not.out
  kernels:
    - arg_meta: {self: *bits, out: *bits}
      pointwise: bitwise_not

- op: bitwise_left_shift.Tensor_out
  kernels:
    - arg_meta:
        self: *bits
        other: *bits
        out: &integers [[Byte, Char, Short, Int, Long], any]
      pointwise: left_shift

- op: bitwise_left_shift.Tensor_Scalar_out
  kernels:
    - arg_meta: {self: *bits, out: *integers}
      pointwise: {function: left_shift, operands: [self, other]}

- op: bitwise_right_shift.Tensor_out
  kernels:
    - arg_meta: {self: *bits, other: *bits, out: *integers}
      pointwise: right_shift

- op: bitwise_right_shift.Tensor_Scalar_out
  kernels:
    - arg_meta: {self: *bits, out: *integers}
      pointwise: {function: right_shift, operands: [self, other]}

- op: logical_and.out
  kernels:
    - arg_meta: {self: *all, other: *all, out: *all}
      pointwise: {function: bitwise_and, operands: []}

- op: logical_or.out
  kernels:
    - arg_meta: {self: *all, other: *all, out: *all}
      pointwise: {function: bitwise_or, operands: []}

- op: logical_xor.out
  kernels:
    - arg_meta: {self: *all, other: *all, out: *all}
      pointwise: {function: bitwise_xor, operands: []}

- op: logical_not.out
  kernels:
    - arg_meta: {self: *all, out: *all}
      pointwise: {function: bitwise_not, operands: []}

# Elementary functions

- op: exp.out
  kernels:
    - arg_meta: {self: *all, out: *inexact}
      pointwise: {function: exp, promotion: int_to_float}

- op: log.out
  kernels:
    - arg_meta: {self: *all, out: *inexact}
      pointwise: {function: log, promotion: int_to_float}

- op: sqrt.out
  kernels:
    - arg_meta: {self: *all, out: *inexact}
      pointwise: {function: sqrt, promotion: int_to_float}

- op: sin.out
  kernels:
    - arg_meta: {self: *all, out: *inexact}
      pointwise: {function: sin, promotion: int_to_float}

- op: cos.out
  kernels:
    - arg_meta: {self: *all, out: *inexact}
      pointwise: {function: cos, promotion: int_to_float}

- op: expm1.out
  kernels:
    - arg_meta:
        self: *reals
        out: &floats [[Float, Half, BFloat16, Double], any]
      pointwise: {function: expm1, promotion: int_to_float}

- op: log2.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: log2, promotion: int_to_float}

- op: log10.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: log10, promotion: int_to_float}

- op: log1p.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: log1p, promotion: int_to_float}

- op: rsqrt.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: rsqrt, promotion: int_to_float}

- op: erf.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: erf, promotion: int_to_float}

- op: tan.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: tan, promotion: int_to_float}

- op: asin.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: asin, promotion: int_to_float}

- op: acos.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: acos, promotion: int_to_float}

- op: atan.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: atan, promotion: int_to_float}

- op: sinh.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: sinh, promotion: int_to_float}

- op: cosh.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: cosh, promotion: int_to_float}

- op: tanh.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: tanh, promotion: int_to_float}

- op: asinh.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: asinh, promotion: int_to_float}

- op: acosh.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: acosh, promotion: int_to_float}

- op: atanh.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: atanh, promotion: int_to_float}

- op: atan2.out
  kernels:
    - arg_meta: {self: *reals, other: *reals, out: *floats}
      pointwise: {function: atan2, promotion: int_to_float}

# Activations

- op: relu.out
  kernels:
    - arg_meta: {self: *ordered, out: *ordered}
      pointwise: relu

- op: sigmoid.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: sigmoid, promotion: int_to_float}

- op: gelu.out
  kernels:
    - arg_meta: {self: *floats, out: *floats}
      pointwise: {function: gelu, choices: {approximate: [none, tanh]}}

- op: leaky_relu.out
  kernels:
    - arg_meta: {self: *floats, out: *floats}
      pointwise: leaky_relu

- op: elu.out
  kernels:
    - arg_meta: {self: *floats, out: *floats}
      pointwise: elu

- op: glu.out
  kernels:
    - arg_meta: {self: *floats, out: *floats}
      pointwise: {function: glu, halves: dim}

- op: logit.out
  kernels:
    - arg_meta: {self: *reals, out: *floats}
      pointwise: {function: logit, promotion: int_to_float}
