# One operator of our own, with a kernel for each image layout. `builtin` supplies the others.
- func: demo::channel_mean.out(Tensor image, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  kernels:
    - arg_meta:
        image: [Float, [0, 1, 2, 3]]
        out: [Float, [0, 1]]
      kernel_name: demo::channel_mean_planar
    - arg_meta:
        image: [Float, [0, 2, 3, 1]]
        out: [Float, [0, 1]]
      kernel_name: demo::channel_mean_interleaved
