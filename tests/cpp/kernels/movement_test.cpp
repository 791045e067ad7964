// What a comparison with PyTorch cannot show of the operators that move and make data: their random
// numbers, arguments at the ends of their types, and outputs that lie on their indices.
#include <cmath>

#include "cpu/ops/creation.cpp"
#include "cpu/ops/indexing.cpp"
#include "cpu/ops/joins.cpp"
#include "cpu/ops/padding.cpp"
#include "cpu/ops/random.cpp"
#include "cpu/ops/reshapes.cpp"
#include "cpu/ops/slices.cpp"
#include "cpu/ops/views.cpp"
#include "edgekern/platform.h"
#include "support.h"

namespace {

using namespace edgekern;
using namespace edgekern::native;
using namespace support;

uint64_t seed = 0;

// Enough elements for several threads.
const Ints kLarge{2, 67, 41, 41};

double mean_of(const Values& values, const std::function<double(double)>& function) {
  double sum = 0;
  for (const double value : values) sum += function(value);
  return sum / values.size();
}

// Of two series with a mean of 0 and a variance of 1.
double correlation(const Values& a, const Values& b, size_t lag) {
  double sum = 0;
  for (size_t i = lag; i < a.size(); ++i) sum += a[i] * b[i - lag];
  return sum / a.size();
}

// Five deviations of the mean of kLarge samples whose own is 1.
bool near(double actual, double expected) { return std::fabs(actual - expected) < 0.011; }

// The values for one seed, which must not depend on the layout or on the threads.
template <typename Fill>
Values drawn(uint64_t from_seed, const Fill& fill) {
  seed = from_seed;
  KernelContext plain;
  Array first(kLarge), other(kLarge, channels_last(4));
  fill(plain, first);
  const Values values = first.values();
  if (from_seed > 0) return values;
  CHECK(in_every_setting([&](KernelContext& context) {
    fill(context, other);
    return other.values() == values;
  }));
  return values;
}

void test_uniform() {
  const Values x =
      drawn(0, [](auto& context, Array& out) { rand_out(context, list(kLarge), out); });
  CHECK(mean_of(x, [](double v) { return v >= 0 && v < 1; }) == 1);
  for (const double bound : {0.1, 0.5, 0.8}) {
    CHECK(near(mean_of(x, [=](double v) { return v < bound; }), bound));
  }

  // Rounding to so few digits must never give 1.
  static BFloat16 narrow[10000];
  const SizesType sizes[] = {10000};
  Tensor out(narrow, sizes);
  KernelContext context;
  rand_out(context, list({10000}), out);
  float most = 0;
  for (const float value : narrow) most = std::fmax(most, value);
  CHECK(most == 255 / 256.0f);
}

void test_normal() {
  const auto fill = [](auto& context, Array& out) { randn_out(context, list(kLarge), out); };
  const Values x = drawn(0, fill), next = drawn(1, fill);
  CHECK(near(correlation(x, x, 0), 1));
  for (const double bound : {-2.0, -0.5, 0.0, 1.0}) {
    const double expected = std::erfc(-bound / std::sqrt(2)) / 2;
    CHECK(near(mean_of(x, [=](double v) { return v < bound; }), expected));
  }
  for (const size_t lag : {1, 2, 64}) CHECK(near(correlation(x, x, lag), 0));
  for (const size_t lag : {0, 1, 2}) CHECK(near(correlation(x, next, lag), 0));
}

void test_dropout() {
  const Values x = random_values(product(kLarge), 1, 2);
  Array input(kLarge, {}, x);
  const Fenced flags(x.size());
  Tensor mask(ScalarType::Bool, flags.data(), input.tensor().sizes());
  const Values y = drawn(0, [&](auto& context, Array& out) {
    native_dropout_out(context, input, 0.25, std::nullopt, out, mask);
  });
  Values expected = x;
  for (size_t i = 0; i < x.size(); ++i) expected[i] *= flags.data()[i] / 0.75;
  CHECK(close(y, expected));
  CHECK(near(mean_of(y, [](double v) { return v == 0; }), 0.25));
}

// Sanitizers and fences judge these calls. Those that pass must also give only the input's values.
void test_extreme_arguments() {
  Array x({2, 3, 4}, {}, Values(24, 0.0));
  int passed = 0;
  const auto attempt = [&](size_t rank, const auto& call) {
    Array out(Ints(rank, 6));
    KernelContext context;
    call(context, out.unshaped().tensor());
    if (!context.ok()) return;
    ++passed;
    const float* const values = out.tensor().const_data_ptr<float>();
    CHECK(Values(values, values + out.tensor().numel()) == Values(out.tensor().numel(), 0.0));
  };
  const Ints extremes{INT64_MIN, INT32_MIN, -1, 0, 2, INT32_MAX, int64_t{1} << 32, INT64_MAX};
  for (const int64_t a : extremes) {
    for (const int64_t b : extremes) {
      attempt(3, [&](auto& c, auto& out) { slice_copy_tensor_out(c, x, 1, a, b, INT64_MAX, out); });
      attempt(3, [&](auto& c, auto& out) { narrow_copy_out(c, x, 1, a, b, out); });
      attempt(2, [&](auto& c, auto& out) { select_copy_int_out(c, x, a, b, out); });
      attempt(4, [&](auto& c, auto& out) { unfold_copy_out(c, x, 1, a, b, out); });
      attempt(2, [&](auto& c, auto& out) { diagonal_copy_out(c, x, a, b, 1, out); });
      attempt(1,
              [&](auto& c, auto& out) { as_strided_copy_out(c, x, list({a}), list({b}), 1, out); });
      attempt(1,
              [&](auto& c, auto& out) { as_strided_copy_out(c, x, list({2}), list({a}), b, out); });
      attempt(3, [&](auto& c, auto& out) { view_copy_out(c, x, list({a, b, -1}), out); });
      attempt(
          5, [&](auto& c, auto& out) { expand_copy_out(c, x, list({a, b, 2, 3, 4}), false, out); });
      attempt(3, [&](auto& c, auto& out) { repeat_out(c, x, list({a, b, 1}), out); });
      attempt(3, [&](auto& c, auto& out) { roll_out(c, x, list({a, b}), list({1, 1}), out); });
      attempt(3, [&](auto& c, auto& out) { constant_pad_nd_out(c, x, list({a, b}), 0, out); });
      attempt(3, [&](auto& c, auto& out) { reflection_pad1d_out(c, x, list({a, b}), out); });
      attempt(3, [&](auto& c, auto& out) { replication_pad1d_out(c, x, list({a, b}), out); });
      attempt(3, [&](auto& c, auto& out) { zeros_out(c, list({a, b, 0}), out); });
    }
    attempt(3, [&](auto& c, auto& out) { tril_out(c, x, a, out); });
    attempt(3, [&](auto& c, auto& out) { pixel_shuffle_out(c, x, a, out); });
    attempt(3, [&](auto& c, auto& out) { pixel_unshuffle_out(c, x, a, out); });
  }
  CHECK(passed > 200);
}

void test_arange_across_all_of_long() {
  int64_t values[3];
  const SizesType sizes[] = {3};
  Tensor out(values, sizes);
  KernelContext context;
  arange_start_out(context, INT64_MIN, INT64_MAX, INT64_MAX, out);
  CHECK(context.ok() && values[0] == INT64_MIN && values[1] == -1 && values[2] == INT64_MAX - 1);
}

void test_index_put_is_all_or_nothing() {
  int64_t table[] = {1, 0}, wild[] = {0, 2}, values[] = {99, 99};
  const SizesType sizes[] = {2};
  Tensor self(table, sizes);
  for (const std::optional<Tensor> index : {self, Tensor(wild, sizes)}) {
    KernelContext context;
    index_put_(context, self, {&index, 1}, Tensor(values, sizes), false);
    CHECK(context.failure_state() == Error::InvalidArgument && table[0] == 1 && table[1] == 0);
  }
}

}  // namespace

uint64_t edgekern_platform_random_seed() { return seed; }

int main() {
  test_uniform();
  test_normal();
  test_dropout();
  test_extreme_arguments();
  test_arange_across_all_of_long();
  test_index_put_is_all_or_nothing();
  return check::finish();
}
