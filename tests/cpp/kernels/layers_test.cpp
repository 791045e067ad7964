// relu, batch norm, softmax, pooling and permute_copy.
#include <cstring>

#include "cpu/ops/norms.cpp"
#include "cpu/ops/pooling.cpp"
#include "cpu/ops/softmax.cpp"
#include "cpu/ops/views.cpp"
#include "support.h"
#include "table/functions.h"

namespace {

using namespace edgekern;
using namespace edgekern::native;
using namespace support;
using table::aten::relu_out;

const double kNan = __builtin_nan(""), kInf = __builtin_inf();
// Enough elements for two threads.
const Ints kLarge{2, 67, 33, 31};

using Unary = std::function<void(KernelContext&, const Tensor& self, Tensor& out)>;

// Runs in the usual layouts and in mixed ones.
bool maps(const Ints& sizes, const Values& x, const Ints& out_sizes, const Values& expected,
          const Unary& kernel) {
  const size_t rank = sizes.size();
  const Ints last = rank > 2 ? channels_last(rank) : Ints{};
  const Ints orders[][2] = {{{}, {}}, {last, last}, {random_order(rank), random_order(rank)}};
  bool right = true;
  for (const auto& order : orders) {
    Array self(sizes, order[0], x), out(out_sizes, order[1]);
    right &= in_every_setting([&](KernelContext& context) {
      kernel(context, self, out.unshaped());
      return out.sizes() == out_sizes && close(out.values(), expected, 2e-6);
    });
  }
  return right;
}

Ints random_sizes(int64_t rank) {
  Ints sizes;
  for (int64_t i = 0; i < rank; ++i) sizes.push_back(random_int(1, rank > 2 ? 6 : 40));
  return sizes;
}

int64_t elements_after(const Ints& sizes, size_t dim) {
  return dim < sizes.size() ? product({sizes.begin() + dim + 1, sizes.end()}) : 1;
}

void test_relu(const Ints& sizes, const Values& x) {
  CHECK(maps(sizes, x, sizes, activated(x, "relu"), relu_out));
}

void test_batch_norm(const Ints& sizes) {
  const int64_t channels = sizes[1], inner = elements_after(sizes, 1);
  const bool has_weight = random_int(0, 1), has_bias = random_int(0, 1);
  const Values x = random_values(product(sizes)), w = random_values(channels);
  const Values b = random_values(channels), mean = random_values(channels);
  const Values variance = random_values(channels, 0.1, 2);
  Values y = x;
  for (size_t i = 0; i < y.size(); ++i) {
    const size_t c = i / inner % channels;
    y[i] = (x[i] - mean[c]) / __builtin_sqrt(variance[c] + 0.01) * (has_weight ? w[c] : 1) +
           (has_bias ? b[c] : 0);
  }
  Array weight({channels}, {}, w), bias({channels}, {}, b), means({channels}, {}, mean);
  Array variances({channels}, {}, variance), out1({0}), out2({0});
  CHECK(maps(sizes, x, sizes, y, [&](KernelContext& context, const Tensor& self, Tensor& out) {
    batch_norm_no_training_out(context, self,
                               has_weight ? std::optional(weight.tensor()) : std::nullopt,
                               has_bias ? std::optional(bias.tensor()) : std::nullopt, means,
                               variances, 0.1, 0.01, out, out1.unshaped(), out2.unshaped());
  }));
  CHECK(out1.sizes() == Ints{0} && out2.sizes() == Ints{0});
}

void test_softmax(const Ints& sizes, size_t dim, const Values& x) {
  const int64_t size = sizes.empty() ? 1 : sizes[dim], inner = elements_after(sizes, dim);
  Values y = x;
  for (int64_t first = 0; first < product(sizes); ++first) {
    if (first / inner % size != 0) continue;
    const int64_t end = first + size * inner;
    double peak = -kInf, sum = 0;
    for (int64_t i = first; i < end; i += inner) peak = x[i] > peak ? x[i] : peak;
    for (int64_t i = first; i < end; i += inner) sum += y[i] = __builtin_exp(x[i] - peak);
    for (int64_t i = first; i < end; i += inner) y[i] /= sum;
  }
  const int64_t given = dim - random_int(0, 1) * (sizes.empty() ? 1 : sizes.size());
  CHECK(maps(sizes, x, sizes, y, [&](KernelContext& context, const Tensor& self, Tensor& out) {
    softmax_out(context, self, given, false, out);
  }));
}

struct Pool {
  Ints kernel, stride, padding;
  bool ceil_mode, count_padding;
  std::optional<int64_t> divisor;

  // Windows are added for as long as they fit, and with ceil_mode until the end is covered.
  int64_t windows(size_t axis, int64_t size) const {
    const int64_t end = size + padding[axis];
    int64_t count = 0;
    for (int64_t start = -padding[axis];; start += stride[axis], ++count) {
      const int64_t stop = start + kernel[axis];
      if (stop > end && !(ceil_mode && start < size && stop - stride[axis] < end)) return count;
    }
  }

  double average(const double* plane, int64_t height, int64_t width, int64_t y, int64_t x) const {
    double sum = 0, count = 0;
    for (int64_t tap = 0; tap < kernel[0] * kernel[1]; ++tap) {
      const int64_t i = y * stride[0] - padding[0] + tap / kernel[1];
      const int64_t j = x * stride[1] - padding[1] + tap % kernel[1];
      const bool inside = i >= 0 && i < height && j >= 0 && j < width;
      if (inside) sum += plane[i * width + j];
      count += inside || (count_padding && i < height + padding[0] && j < width + padding[1]);
    }
    return sum / (divisor ? *divisor : count);
  }
};

void test_pool(const Ints& sizes, const Pool& pool) {
  const int64_t height = sizes.end()[-2], width = sizes.back();
  Ints out_sizes = sizes;
  const int64_t rows = out_sizes.end()[-2] = pool.windows(0, height);
  const int64_t columns = out_sizes.back() = pool.windows(1, width);
  if (rows == 0 || columns == 0) return;
  const Values x = random_values(product(sizes));
  Values y(product(out_sizes));
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] = pool.average(&x[i / (rows * columns) * height * width], height, width,
                        i / columns % rows, i % columns);
  }
  CHECK(maps(sizes, x, out_sizes, y, [&](KernelContext& context, const Tensor& self, Tensor& out) {
    avg_pool2d_out(context, self, list(pool.kernel), list(pool.stride), list(pool.padding),
                   pool.ceil_mode, pool.count_padding, pool.divisor, out);
  }));
}

void test_random_pool() {
  Pool pool{{}, {}, {}, random_int(0, 1) > 0, random_int(0, 1) > 0, {}};
  Ints sizes{random_int(1, 19)};
  if (random_int(0, 2)) sizes.insert(sizes.begin(), random_int(0, 2));
  for (int axis = 0; axis < 2; ++axis) {
    sizes.push_back(random_int(1, 9));
    pool.kernel.push_back(random_int(1, 5));
    pool.stride.push_back(random_int(1, 4));
    pool.padding.push_back(random_int(0, pool.kernel[axis] / 2));
  }
  if (random_int(0, 3) == 0) pool.divisor = -3;
  test_pool(sizes, pool);
}

void test_permute(const Ints& sizes, Ints dims) {
  Ints out_sizes;
  for (const int64_t dim : dims) out_sizes.push_back(sizes[dim]);
  const Values x = random_values(product(sizes));
  // Laying the values out in the order `dims` is the permutation.
  Array reordered(sizes, dims, x);
  const float* const memory = reordered.tensor().const_data_ptr<float>();
  const Values y(memory, memory + x.size());
  for (int64_t& dim : dims) dim -= random_int(0, 1) * dims.size();
  CHECK(maps(sizes, x, out_sizes, y, [&](KernelContext& context, const Tensor& self, Tensor& out) {
    permute_copy_out(context, self, list(dims), out);
  }));
}

void test_permute_keeps_bytes(ScalarType dtype) {
  const size_t bytes = element_size(dtype);
  const SizesType sizes[] = {5, 7}, out_sizes[] = {7, 5};
  const Fenced from(35 * bytes), to(35 * bytes);
  for (size_t i = 0; i < 35 * bytes; ++i) from.data()[i] = static_cast<char>(random_int(0, 255));
  Tensor out(dtype, to.data(), out_sizes);
  CHECK(in_every_setting([&](KernelContext& context) {
    std::memset(to.data(), 0, 35 * bytes);
    permute_copy_out(context, Tensor(dtype, from.data(), sizes), list({1, 0}), out);
    for (size_t i = 0; i < 35; ++i) {
      const char* const source = from.data() + (i % 5 * 7 + i / 5) * bytes;
      if (std::memcmp(to.data() + i * bytes, source, bytes) != 0) return false;
    }
    return true;
  }));
}

// Each index in turn is just outside the image, or far from it.
void test_max_pool_backward_checks_every_index(const Ints& order) {
  const Ints sizes{1, 2, 1, 7};
  Array gradient(sizes, order, Values(14, 1)), out(sizes, order);
  std::vector<int64_t> indices(14, 6);
  const Tensor where(indices.data(), gradient.tensor().sizes());
  const auto run = [&] {
    KernelContext context;
    max_pool2d_backward_out(context, gradient, gradient, list({1}), list({1}), list({0}), list({1}),
                            false, where, out);
    return context.failure_state();
  };
  CHECK(run() == Error::Ok && close(out.values(), {0, 0, 0, 0, 0, 0, 7, 0, 0, 0, 0, 0, 0, 7}));
  for (int64_t& index : indices) {
    for (const int64_t wrong : Ints{-1, 7, int64_t{1} << 32, INT64_MIN}) {
      index = wrong;
      CHECK(run() == Error::InvalidArgument);
    }
    index = 6;
  }
}

void test_refusals() {
  Array x({2, 3, 4}), out({2, 3, 4}), other({2, 3, 3}), line({3}), two({2}), none({0});
  const Tensor ints(ScalarType::Int, nullptr, x.tensor().sizes());
  const auto pool = [&](const Tensor& self, Ints kernel, Ints stride, Ints padding, int divisor) {
    return [=, &out](KernelContext& c) {
      avg_pool2d_out(c, self, list(kernel), list(stride), list(padding), false, true, divisor, out);
    };
  };
  const auto norm = [&](const Tensor& input, const Tensor& weight, Array& saved) {
    return [=, &line, &out, &saved](KernelContext& c) {
      batch_norm_no_training_out(c, input, weight, {}, line, line, 0, 0, out, saved, saved);
    };
  };
  const auto refused = [&](auto call) { return refuses(Error::InvalidArgument, out, call); };
  const auto mistyped = [&](auto call) { return refuses(Error::InvalidType, out, call); };

  CHECK(refused([&](auto& c) { relu_out(c, other, out); }));
  CHECK(refuses(Error::DtypeUnsupported, out, [&](auto& c) { relu_out(c, ints, out); }));
  for (const int64_t dim : Ints{3, -4, INT64_MIN}) {
    CHECK(refused([&](auto& c) { softmax_out(c, x, dim, false, out); }));
  }
  CHECK(refused([&](auto& c) { softmax_out(c, x, 0, true, out); }));
  CHECK(refused([&](auto& c) { softmax_out(c, other, 0, false, out); }));
  CHECK(mistyped([&](auto& c) { softmax_out(c, ints, 0, false, out); }));
  for (const Ints& dims : {Ints{0, 1}, {0, 1, 1}, {0, 1, -2}, {0, 1, 3}, {0, 2, 1}}) {
    CHECK(refused([&](auto& c) { permute_copy_out(c, x, list(dims), out); }));
  }
  CHECK(mistyped([&](auto& c) { permute_copy_out(c, ints, list({0, 1, 2}), out); }));

  CHECK(refuses(Error::Ok, out, pool(x, {1}, {}, {0}, 1)));
  CHECK(refused(pool(x, {}, {1}, {0}, 1)) && refused(pool(x, {0}, {1}, {0}, 1)));
  CHECK(refused(pool(x, {1}, {0}, {0}, 1)) && refused(pool(x, {1}, {1}, {-1}, 1)));
  CHECK(refused(pool(x, {1}, {1}, {0}, 0)) && refused(pool(x, {5}, {1}, {0}, 1)));
  CHECK(refused(pool(x, {1}, {2}, {1}, 1)) && refused(pool(line, {1}, {1}, {0}, 1)));
  CHECK(mistyped(pool(ints, {1}, {}, {0}, 1)));

  CHECK(refuses(Error::Ok, out, norm(x, line, none)));
  CHECK(refused(norm(line, line, none)) && refused(norm(x, two, none)));
  CHECK(refused(norm(other, line, none)) && refused(norm(x, line, two)));
  CHECK(mistyped(norm(ints, line, none)));
}

}  // namespace

int main() {
  for (int i = 0; i < 30; ++i) {
    Ints sizes = random_sizes(i % 6);
    if (i > 24) sizes[random_int(0, sizes.size() - 1)] = 0;
    const Values x = random_values(product(sizes), -20, 20);
    test_relu(sizes, x);
    test_softmax(sizes, sizes.empty() ? 0 : random_int(0, sizes.size() - 1), x);
    test_permute(sizes, random_order(sizes.size()));
    if (sizes.size() >= 2) test_batch_norm(sizes);
    test_random_pool();
    test_random_pool();
  }
  const Values special{kNan, 1, 2, -kInf, -kInf, -kInf, 0, kInf, 1, -kInf, 3, 4, -3e38, 3e38, 0};
  test_relu({15}, special);
  test_softmax({5, 3}, 0, special);
  test_softmax({5, 3}, 1, special);
  test_permute(Ints(kMaxDim, 1), random_order(kMaxDim));
  test_pool({1, 9, 25, 5}, {{25, 5}, {25, 5}, {0, 0}, false, true, {}});
  for (int dtype = 0; dtype < EDGEKERN_DTYPE_COUNT; ++dtype) {
    test_permute_keeps_bytes(static_cast<ScalarType>(dtype));
  }

  const Values large = random_values(product(kLarge));
  test_relu(kLarge, large);
  test_batch_norm(kLarge);
  test_softmax(kLarge, 1, large);
  test_permute({401, 333}, {1, 0});
  test_pool(kLarge, {{3, 3}, {3, 3}, {1, 1}, true, false, {}});
  CHECK(tasks_run_in_parallel() > 0);

  test_max_pool_backward_checks_every_index({});
  test_max_pool_backward_checks_every_index(channels_last(4));
  test_refusals();
  return check::finish();
}
