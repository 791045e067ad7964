// Both registries hold the same names, each with one kernel for three matrices of one of four
// dtypes. Every round looks each up once, in a shuffled order. lookup.py builds this.
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/runtime.h>
#include <ops/kernels.h>
#include <ops/registry.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

namespace et = executorch::runtime;
using edgekern::Tensor;

Tensor& bench::native::kernel(edgekern::KernelContext&, const Tensor&, const Tensor&, Tensor& out) {
  return out;
}

namespace {

constexpr int kRounds = 51;

constexpr int kFirstDtype = 3;
constexpr const char* kKeys[] = {"v1/3;0,1|3;0,1|3;0,1", "v1/4;0,1|4;0,1|4;0,1",
                                 "v1/5;0,1|5;0,1|5;0,1", "v1/6;0,1|6;0,1|6;0,1"};
constexpr edgekern::SizesType kSizes[] = {2, 3};
uint8_t order[] = {0, 1};

// Three matrices of one dtype, as each registry is told of them.
struct Arguments {
  explicit Arguments(int dtype)
      : tensor(static_cast<edgekern::ScalarType>(dtype), nullptr, kSizes, order),
        meta(static_cast<executorch::aten::ScalarType>(dtype), {order, 2}) {}
  Tensor tensor;
  et::TensorMeta meta;
  edgekern::Value boxed[3] = {box(tensor), box(tensor), box(tensor)};
  et::TensorMeta metas[3] = {meta, meta, meta};
};

struct Call {
  std::string name;
  const Arguments* arguments;
};

template <typename Find>
double nanoseconds_each(const std::vector<Call>& calls, const Find& find) {
  const auto find_all = [&](auto call, auto end) {
    for (; call != end; ++call) {
      if (!find(call->name.c_str(), *call->arguments)) std::abort();
    }
  };
  // Warms the caches for each side alike; backwards, so that no branch predictor learns the order.
  find_all(calls.rbegin(), calls.rend());
  const auto start = std::chrono::steady_clock::now();
  find_all(calls.begin(), calls.end());
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  return took.count() / static_cast<double>(calls.size());
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

int main() {
  et::runtime_init();
  const edgekern::Registry registry = ops::kernels();
  const Arguments arguments[] = {Arguments(kFirstDtype), Arguments(kFirstDtype + 1),
                                 Arguments(kFirstDtype + 2), Arguments(kFirstDtype + 3)};
  std::vector<Call> calls;
  for (size_t i = 0; i < registry.size(); ++i) {
    const auto nothing = [](et::KernelRuntimeContext&, et::Span<et::EValue*>) {};
    const et::Kernel kernel(registry.name(i), et::KernelKey(kKeys[i % 4]), nothing);
    if (et::register_kernel(kernel) != et::Error::Ok) return 1;
    calls.push_back({registry.name(i), &arguments[i % 4]});
  }

  std::mt19937 random(0);
  std::vector<double> theirs, by_name, whole;
  for (int round = 0; round < kRounds; ++round) {
    std::shuffle(calls.begin(), calls.end(), random);
    theirs.push_back(nanoseconds_each(calls, [&](const char* name, const Arguments& given) {
      return et::get_op_function_from_registry(name, given.metas).ok();
    }));
    whole.push_back(nanoseconds_each(calls, [&](const char* name, const Arguments& given) {
      return registry.find(name).accepts(given.boxed, 3) == edgekern::Error::Ok;
    }));
    by_name.push_back(nanoseconds_each(
        calls, [&](const char* name, const Arguments&) { return bool(registry.find(name)); }));
  }
  const double peer = median(theirs), ours = median(whole), name_only = median(by_name);
  std::printf("Among %zu kernels, medians of %d interleaved rounds:\n", calls.size(), kRounds);
  std::printf("ExecuTorch, name and key: %.0f ns\n", peer);
  std::printf("edgekern, name, argument checks and key: %.0f ns (%.0fx)\n", ours, peer / ours);
  std::printf("edgekern, name alone: %.0f ns (%.0fx)\n", name_only, peer / name_only);
}
