- func: "audio::normalize.out(Tensor samples, float gain, *, Tensor(a!) out) -> Tensor(a!)"
  kernels:
    - arg_meta: {samples: [Short, contiguous], out: [Float, contiguous]}
      python: normalize.py:normalize
