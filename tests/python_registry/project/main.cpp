// Calls kernels of the two registries `first` and `second`, which both have my::scale_rows.out.
#include <first/functions.h>
#include <second/functions.h>

int main() {
  using edgekern::Tensor;
  static float x[21], bias[7], product[9];
  static char scratch[1 << 15];
  for (int i = 0; i < 21; ++i) bias[i % 7] = i % 7, x[i] = i;
  const int32_t wide[] = {3, 7}, tall[] = {7, 3}, square[] = {3, 3}, row[] = {7};
  const uint8_t transposed[] = {1, 0};
  Tensor rows(x, wide), out(product, square);

  edgekern::KernelContext context(scratch, sizeof scratch);
  first::my::scale_rows_out(context, rows, Tensor(bias, row), 2, rows);
  second::my::scale_rows_out(context, rows, {}, -1, rows);
  second::aten::clamp_out(context, rows, -30, {}, rows);
  second::my::matmul_out(context, rows, Tensor(x, tall, transposed), out);

  const auto element = [](int i, int k) { return 14 * i + 3 * k < 30 ? 14 * i + 3 * k : 30; };
  for (int i = 0; i < 9; ++i) {
    int expected = 0;
    for (int k = 0; k < 7; ++k) expected += element(i / 3, k) * element(i % 3, k);
    if (product[i] != expected) return 1;
  }
  return context.ok() ? 0 : 2;
}
