// addmm and linear_act, and through them the GEMM.
#include "cpu/isa.h"
#include "cpu/ops/linear_act.cpp"
#include "cpu/ops/matrix_products.cpp"
#include "cpu/ops/matrix_products_converting.cpp"
#include "support.h"

namespace {

using namespace edgekern;
using namespace edgekern::native;
using namespace support;

const double kNan = __builtin_nan("");

struct Shape {
  int64_t m, n, k;
};

// b[l, j] lies at l * l_stride + j * j_stride.
Values multiply(Shape shape, const Values& a, const Values& b, int64_t l_stride, int64_t j_stride) {
  Values c(shape.m * shape.n);
  const double *const left = a.data(), *const right = b.data();
  for (int64_t i = 0; i < shape.m * shape.n; ++i) {
    const int64_t row = i / shape.n * shape.k, column = i % shape.n * j_stride;
    double sum = 0;
    for (int64_t l = 0; l < shape.k; ++l) sum += left[row + l] * right[l * l_stride + column];
    c[i] = sum;
  }
  return c;
}

void test_addmm(Shape shape, double beta, double alpha) {
  const auto [m, n, k] = shape;
  const Ints bias_shapes[] = {{}, {1}, {n}, {1, n}, {m, 1}, {1, 1}, {m, n}, {m, n}};
  const Ints bias_sizes = bias_shapes[random_int(0, 7)];
  const Values a = random_values(m * k), b = random_values(k * n);
  const Values bias = random_values(product(bias_sizes));

  Values expected = multiply(shape, a, b, n, 1);
  const int64_t rows = bias_sizes.size() == 2 ? bias_sizes[0] : 1;
  const int64_t columns = bias_sizes.empty() ? 1 : bias_sizes.back();
  for (int64_t i = 0; i < m * n; ++i) {
    expected[i] = alpha * expected[i] + beta * bias[i / n % rows * columns + i % n % columns];
  }

  Array self(bias_sizes, random_order(bias_sizes.size()), bias);
  Array mat1({m, k}, random_order(2), a), mat2({k, n}, random_order(2), b);
  Array out({m, n}, random_order(2));
  const bool right = in_every_setting([&](KernelContext& context) {
    addmm_out(context, self, mat1, mat2, beta, alpha, out.unshaped());
    return out.sizes() == Ints{shape.m, shape.n} && close(out.values(), expected, 3e-5);
  });
  if (!CHECK(right)) std::fprintf(stderr, "addmm %d x %d x %d\n", int(m), int(n), int(k));
}

void test_addmm_shapes() {
  for (int m = 0; m <= 13; ++m) {
    for (const int n : {0, 1, 3, 8, 16, 17, 33, 64, 65, 131}) {
      test_addmm({m, n, random_int(0, 40)}, 0.5, -2);
    }
  }
  // Several blocks along each dimension, and each way to share among threads.
  const size_t tasks = tasks_run_in_parallel();
  for (const Shape shape :
       {Shape{13, 300, 530}, {290, 14, 530}, {1, 2100, 520}, {2100, 2, 270}, {70, 67, 259}}) {
    test_addmm(shape, 1, 1);
  }
  CHECK(tasks_run_in_parallel() > tasks);
}

void test_addmm_factors_of_zero() {
  Array nans({7, 7}), ones({7, 7}, {}, Values(49, 1)), out({7, 7});
  CHECK(in_every_setting([&](KernelContext& context) {
    addmm_out(context, nans, ones, ones, 0, 2, out);
    if (!close(out.values(), Values(49, 14))) return false;
    addmm_out(context, ones, nans, nans, 3, 0, out);
    if (!close(out.values(), Values(49, 3))) return false;
    addmm_out(context, ones, nans, ones, true, 1, out);
    return close(out.values(), Values(49, kNan));
  }));
}

void test_addmm_into_self() {
  const Shape shape{9, 35, 600};
  const Values a = random_values(9 * 600), b = random_values(600 * 35), c = random_values(9 * 35);
  Values expected = multiply(shape, a, b, 35, 1);
  for (size_t i = 0; i < c.size(); ++i) expected[i] += 2 * c[i];
  Array mat1({9, 600}, {}, a), mat2({600, 35}, {}, b);
  CHECK(in_every_setting([&](KernelContext& context) {
    Array self({9, 35}, {}, c);
    addmm_out(context, self, mat1, mat2, 2, 1, self);
    return close(self.values(), expected, 3e-5);
  }));
}

// The documented bound, which a caller without scratch memory can also read from the context.
void test_scratch_bound() {
  Array self({1}, {}, {0}), mat1({4, 512}), mat2({512, 512}), out({4, 512});
  for_each_isa([&] {
    KernelContext context;
    addmm_out(context, self, mat1, mat2, 1, 1, out);
    CHECK(context.ok() && context.scratch_peak() > 0 && context.scratch_peak() <= 205 * 1024);
  });
}

void test_linear(Ints leading, int64_t n, int64_t k, const char* activation) {
  const Shape shape{product(leading), n, k};
  const bool has_bias = random_int(0, 3) > 0;
  const Values x = random_values(shape.m * k, -3, 3), w = random_values(n * k);
  const Values b = random_values(n);
  Values sums = multiply(shape, x, w, 1, k);
  for (size_t i = 0; has_bias && i < sums.size(); ++i) sums[i] += b[i % n];
  const Values expected = activated(sums, activation);

  Ints in_sizes = leading, out_sizes = leading;
  in_sizes.push_back(k);
  out_sizes.push_back(n);
  const auto order = [&] { return random_int(0, 1) ? Ints{} : random_order(in_sizes.size()); };
  Array input(in_sizes, order(), x), weight({n, k}, random_order(2), w), bias({n}, {}, b);
  Array out(out_sizes, order());
  const bool right = in_every_setting([&](KernelContext& context) {
    linear_act_out(context, input, weight, has_bias ? std::optional(bias.tensor()) : std::nullopt,
                   activation, out.unshaped());
    return out.sizes() == out_sizes && close(out.values(), expected, 5e-5);
  });
  if (!CHECK(right)) std::fprintf(stderr, "linear %d x %d, %s\n", int(n), int(k), activation);
}

void test_linear_shapes() {
  for (const char* activation : kActivations) {
    for (const Ints& leading : {Ints{}, {1}, {13}, {3, 5}, {2, 1, 7}, {4, 3, 5}, {2, 0, 3}}) {
      test_linear(leading, random_int(1, 70), random_int(1, 50), activation);
    }
    test_linear({7}, 19, 300, activation);
    test_linear({2, 3}, 5, 0, activation);
    test_linear({2}, 0, 3, activation);
  }
}

// No built-in declaration has this dtype, but a user's may.
void test_mm_of_uint64_keeps_its_high_bits() {
  const SizesType sizes[] = {1, 1};
  uint64_t a = (uint64_t{1} << 40) + 1, b = 3, product = 0;
  Tensor out(&product, sizes);
  KernelContext context;
  mm_converting_out(context, Tensor(&a, sizes), Tensor(&b, sizes), out);
  CHECK(context.ok() && product == a * b);
}

void test_refusals() {
  Array a({2, 3}), b({3, 4}), row({4}), wrong({3}), cube({1, 2, 4}), w({4, 3}), scalar({});
  Array out({2, 4}), small({2, 3});
  const auto refused = [&](Array& result, auto call) {
    return refuses(Error::InvalidArgument, result, call);
  };
  CHECK(refused(out, [&](auto& c) { addmm_out(c, row, a, a, 1, 1, out); }));
  CHECK(refused(out, [&](auto& c) { addmm_out(c, row, wrong, b, 1, 1, out); }));
  CHECK(refused(out, [&](auto& c) { addmm_out(c, wrong, a, b, 1, 1, out); }));
  CHECK(refused(out, [&](auto& c) { addmm_out(c, cube, a, b, 1, 1, out); }));
  CHECK(refused(small, [&](auto& c) { addmm_out(c, row, a, b, 1, 1, small); }));
  CHECK(refused(out, [&](auto& c) { linear_act_out(c, a, b, {}, "none", out); }));
  CHECK(refused(out, [&](auto& c) { linear_act_out(c, scalar, w, {}, "none", out); }));
  CHECK(refused(out, [&](auto& c) { linear_act_out(c, a, w, wrong.tensor(), "none", out); }));
  CHECK(refused(out, [&](auto& c) { linear_act_out(c, a, w, {}, "Relu", out); }));
  CHECK(refused(cube, [&](auto& c) { linear_act_out(c, a, w, {}, "relu", cube); }));

  const Tensor ints(ScalarType::Int, nullptr, row.tensor().sizes());
  CHECK(refuses(Error::InvalidType, out, [&](auto& c) { addmm_out(c, ints, a, b, 1, 1, out); }));
  CHECK(refuses(Error::InvalidType, out,
                [&](auto& c) { linear_act_out(c, a, w, ints, "none", out); }));
}

}  // namespace

int main() {
  test_addmm_shapes();
  test_addmm_factors_of_zero();
  test_addmm_into_self();
  test_scratch_bound();
  test_linear_shapes();
  test_mm_of_uint64_keeps_its_high_bits();
  test_refusals();
  return check::finish();
}
