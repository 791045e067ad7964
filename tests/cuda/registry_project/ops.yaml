# Fills `out` with a byte that tells which kernel ran.
- func: "gpu_test::mark.out(Tensor[] others, Tensor? maybe, *, Tensor(a!) out) -> Tensor(a!)"
  outputs: {out: {shape: [4], dtype: Byte}}
  dispatch: {CPU: gpu_test::mark_cpu, CUDA: gpu_test::mark_cuda}

- func: "gpu_test::on_host.out(Tensor[] others, Tensor? maybe, *, Tensor(a!) out) -> Tensor(a!)"
  dispatch: {CPU: gpu_test::mark_cpu}

- func: gpu_test::stream() -> int
  dispatch: {CUDA: gpu_test::stream}

- func: "gpu_test::same(Tensor(a) x) -> Tensor(a)"
  outputs: {out: x}
  dispatch: {CUDA: gpu_test::same}

- func: "gpu_test::reverse.out(Tensor x, bool positive=False, *, Tensor(a!) out) -> Tensor(a!)"
  outputs: {out: x}
  kernels:
    - arg_meta: {x: [Float, [0]], out: [Float, [0]]}
      python: reverse.py:reverse
      device: CUDA
