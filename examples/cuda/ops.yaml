# One kernel in C++ for each device.
- func: "my::axpy.out(Tensor x, Tensor y, float a, *, Tensor(a!) out) -> Tensor(a!)"
  outputs: {out: x}
  kernels:
    - arg_meta: &floats {x: [Float, contiguous], y: [Float, contiguous], out: [Float, contiguous]}
      kernel_name: my::axpy_cpu
    - arg_meta: *floats
      kernel_name: my::axpy_cuda
      device: CUDA

# One kernel in Python for both.
- func: "my::center.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)"
  outputs: {out: x}
  kernels:
    - arg_meta: {x: [Float, contiguous], out: [Float, contiguous]}
      python: center.py:center
      device: [CPU, CUDA]
