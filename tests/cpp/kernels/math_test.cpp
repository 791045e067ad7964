// The error bounds of exp and of the activations, over floats spread evenly through all bit
// patterns. An argument sets the step between them: 1 tries every float, which takes long.
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "cpu/activation.h"
#include "simd_probe.h"
#include "support.h"

namespace {

using namespace edgekern;
using Floats = std::vector<float>;

// Calls `test` on batches that cover the special values and every `step`th bit pattern.
void for_each_batch(uint64_t step, const std::function<void(const Floats&)>& test) {
  test({0.0f, -0.0f, INFINITY, -INFINITY, NAN, FLT_MAX, -FLT_MAX, FLT_MIN, 88.72283f, 88.72284f,
        -87.33655f, -103.97208f, -104.0f, 0.25f, -0.25f});
  for (uint64_t bits = 0; bits <= UINT32_MAX;) {
    Floats batch;
    for (; batch.size() < 1001 && bits <= UINT32_MAX; bits += step) {
      const auto pattern = static_cast<uint32_t>(bits);
      std::memcpy(&batch.emplace_back(), &pattern, sizeof pattern);
    }
    test(batch);
  }
}

// In units of `scale`. A wrong NaN or infinity is an infinite error.
double error_of(float actual, double expected, double scale) {
  if (std::isnan(expected)) return std::isnan(actual) ? 0 : INFINITY;
  if (std::fabs(expected) > FLT_MAX) return actual == expected * INFINITY ? 0 : INFINITY;
  return std::isfinite(actual) ? std::fabs(actual - expected) / scale : INFINITY;
}

double unit_in_last_place(double value) {
  return std::ldexp(1.0,
                    (value < FLT_MIN || !std::isfinite(value) ? -126 : std::ilogb(value)) - 23);
}

void test_exp(uint64_t step) {
  double worst = 0;
  for_each_batch(step, [&](const Floats& x) {
    Floats y(x.size());
    EDGEKERN_TUNED(exp_line)(x.data(), y.data(), x.size());
    for (size_t i = 0; i < x.size(); ++i) {
      const double expected = std::exp(double{x[i]});
      worst = std::fmax(worst, error_of(y[i], expected, unit_in_last_place(expected)));
    }
  });
  std::printf("%s exp: %.3f units in the last place\n", to_string(cpu::active_isa()), worst);
  CHECK(worst <= 1.5);
}

// The error is relative to the result, but never to less than `floor`.
void test_curve(uint64_t step, const char* name, double floor) {
  KernelContext context;
  cpu::Activation activation;
  CHECK(cpu::parse_activation(context, name, activation));
  double worst = 0;
  for_each_batch(step, [&](const Floats& x) {
    Floats y = x;
    activation.curve(y.data(), y.size());
    const support::Values expected = support::activated({x.begin(), x.end()}, name);
    for (size_t i = 0; i < x.size(); ++i) {
      worst =
          std::fmax(worst, error_of(y[i], expected[i], std::fmax(floor, std::fabs(expected[i]))));
    }
  });
  std::printf("%s %s: %.2e\n", to_string(cpu::active_isa()), name, worst);
  CHECK(worst <= 5e-7);
}

}  // namespace

int main(int argc, char** argv) {
  const uint64_t step = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 40009;
  support::for_each_isa([=] {
    test_exp(step);
    test_curve(step, "gelu", 1);
    test_curve(step, "sigmoid", 1e-29);
    test_curve(step, "silu", 1e-29);
    test_curve(step, "tanh", 1e-29);
  });
  return check::finish();
}
