# Forms that only our own runtime can call.
- func: eager::address(Tensor x) -> int
  kernels: [{arg_meta: {x: [Float, any]}, kernel_name: bridge::address}]

- func: eager::identity(Tensor x) -> Tensor
  outputs: {out: x}
  kernels: [{kernel_name: bridge::identity}]
