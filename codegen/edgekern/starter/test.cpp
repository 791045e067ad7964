#include <my_ops/registry.h>

#include <cstdio>

int main() {
  const edgekern::SizesType sizes[] = {2, 2};
  const float x[] = {1, 2, 3, 4};
  const float y[] = {10, 20, 30, 40};
  const float expected[] = {12, 24, 36, 48};
  float out[4] = {};

  edgekern::KernelContext context;
  const edgekern::Error error =
      my_ops::kernels().call(context, "my::scale_add.out", edgekern::Tensor(x, sizes),
                             edgekern::Tensor(y, sizes), 2.0, edgekern::Tensor(out, sizes));

  std::printf("%s: %g %g %g %g\n", to_string(error), out[0], out[1], out[2], out[3]);
  const bool is_right = edgekern::ArrayRef<float>(out) == expected;
  return error == edgekern::Error::Ok && is_right ? 0 : 1;
}
