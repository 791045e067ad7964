# After adding an operator, `edgekern stubs ops.yaml -o stubs` writes a skeleton for its kernel.
- edgekern_format: 1

- func: my::scale_add.out(Tensor x, Tensor y, float scale, *, Tensor(a!) out) -> Tensor(a!)
  signature: edgekern
  type_alias:
    T: [Float, Int]
  kernels:
    - arg_meta:
        x: [T, contiguous]
        y: [T, contiguous]
        out: [T, contiguous]
      kernel_name: my::scale_add_out
