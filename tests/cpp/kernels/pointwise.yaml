# One dtype is enough to test the driver, and builds quickly under sanitizers.
- op: relu.out
  kernels:
    - arg_meta: {self: [Float, any], out: [Float, any]}
      pointwise: relu
