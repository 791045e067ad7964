# Operators that apply a bias and an activation as they write their result.
# `activation` is one of none, relu, relu6, gelu, sigmoid, silu and tanh.

# The arguments of aten::convolution, and then the activation.
- func: >-
    edgekern::convolution_act.out(Tensor input, Tensor weight, Tensor? bias, int[] stride,
    int[] padding, int[] dilation, bool transposed, int[] output_padding, int groups,
    str activation, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  outputs:
    out:
      like: input
      shape:
        - input.size(0)
        - weight.size(1) * groups if transposed else weight.size(0)
        # A list of one value serves every axis.
        - >-
          [(input.size(2 + i) - 1) * stride[i % len(stride)] - 2 * padding[i % len(padding)]
           + (weight.size(2 + i) - 1) * dilation[i % len(dilation)]
           + output_padding[i % len(output_padding)] + 1
           if transposed else
           (input.size(2 + i) + 2 * padding[i % len(padding)]
            - (weight.size(2 + i) - 1) * dilation[i % len(dilation)] - 1)
           // stride[i % len(stride)] + 1
           for i in range(input.dim() - 2)]
  kernels:
    - arg_meta: {input: [Float, any], weight: [Float, any], bias: [Float, any], out: [Float, any]}
      kernel_name: edgekern::convolution_act_out
      source: convolution_act.cpp

# input is [..., k], weight [n, k], bias [n] and out [..., n].
- func: >-
    edgekern::linear_act.out(Tensor input, Tensor weight, Tensor? bias, str activation, *,
    Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  outputs:
    out:
      shape: input.shape[:-1] + [weight.size(0)]
  kernels:
    - arg_meta: {input: [Float, any], weight: [Float, any], bias: [Float, any], out: [Float, any]}
      kernel_name: edgekern::linear_act_out
      source: linear_act.cpp
