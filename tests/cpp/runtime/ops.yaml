- func: test::sum.out(Tensor[] terms, Tensor? bias, Scalar scale, *, Tensor(a!) out) -> Tensor(a!)
  kernels:
    - arg_meta: {terms: [Float, contiguous], bias: [Float, [0]], out: [Float, contiguous]}
      kernel_name: test::sum_out

- func: >-
    test::describe(Tensor?[] tensors, int[] ints, float[] reals, bool[2] flags, str text,
    ScalarType dtype, MemoryFormat? format, float real, bool flag) -> float
  kernels: [{kernel_name: test::describe}]

- func: test::reserve(int bytes) -> ()
  kernels: [{kernel_name: test::reserve}]

- func: test::first_row(Tensor(a) self) -> Tensor(a)
  kernels: [{kernel_name: test::first_row}]
