// operators STOCK_FOLDER FILE...: times each call in the files with both sides' kernels.
//
// A line is an operator and all its arguments, outputs included, with spaces between:
//   Float[2,3]  Float[1,8,4,4]last  Long[5]<9   tensors: channels-last; with values below 9
//   { TENSOR... }  {? TENSOR None... }          Tensor[] and Tensor?[]
//   (1,0)  <1,0>  3  0.5  True  None  'text     lists of integers and of bools; other values
// Floats lie in (0, 1]. Integers and Bools count up and wrap round, by default at 2.
#include <dlfcn.h>
#include <executorch/extension/threadpool/threadpool_guard.h>
#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/core/memory_allocator.h>
#include <executorch/runtime/kernel/kernel_runtime_context.h>
#include <executorch/runtime/platform/runtime.h>
#include <ours/registry.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using namespace executorch::runtime;
using executorch::aten::Half, executorch::aten::ScalarType, executorch::aten::Tensor,
    executorch::aten::TensorImpl;
using Clock = std::chrono::steady_clock;

// Owns what its stack points to.
class Call {
 public:
  explicit Call(std::istream& words) {
    for (std::string word; words >> word;) stack_.push_back(parse(word, words));
    stack_.push_back(keep(EValue(*stack_.back())));  // The slot for the result.
  }

  // The mean of some runs, in nanoseconds.
  double time(OpFunction kernel, int runs) {
    static std::vector<uint8_t> scratch(1 << 24);
    MemoryAllocator allocator(scratch.size(), scratch.data());
    KernelRuntimeContext context(nullptr, &allocator);
    const auto start = Clock::now();
    for (int run = 0; run < runs; ++run) {
      kernel(context, {stack_.data(), stack_.size()});
      allocator.reset();
    }
    if (context.failure_state() != Error::Ok) throw std::runtime_error("a kernel refused it");
    return std::chrono::duration<double, std::nano>(Clock::now() - start).count() / runs;
  }

 private:
  template <typename T>
  T* keep(T value) {
    const auto kept = std::make_shared<T>(std::move(value));
    kept_.push_back(kept);
    return kept.get();
  }

  static std::vector<int32_t> integers(std::string text) {
    std::replace(text.begin(), text.end(), ',', ' ');
    std::istringstream stream(text);
    std::vector<int32_t> values;
    for (int32_t value; stream >> value;) values.push_back(value);
    return values;
  }

  template <typename T>
  void* elements(size_t count, size_t period) {
    std::vector<T>& values = *keep(std::vector<T>(count));
    for (size_t i = 0; i < count; ++i) {
      values[i] = std::is_integral_v<T> ? T(i * 7919 % period) : T((i * 7919 % 1024 + 1) / 1024.0f);
    }
    return values.data();
  }

  Tensor tensor(const std::string& word) {
    static const std::map<std::string, std::pair<ScalarType, void* (Call::*)(size_t, size_t)>>
        dtypes = {{"Float", {ScalarType::Float, &Call::elements<float>}},
                  {"Double", {ScalarType::Double, &Call::elements<double>}},
                  {"BFloat16", {ScalarType::BFloat16, &Call::elements<executorch::aten::BFloat16>}},
                  {"Half", {ScalarType::Half, &Call::elements<Half>}},
                  {"ComplexFloat", {ScalarType::ComplexFloat, &Call::elements<double>}},
                  {"Long", {ScalarType::Long, &Call::elements<int64_t>}},
                  {"Int", {ScalarType::Int, &Call::elements<int32_t>}},
                  {"Char", {ScalarType::Char, &Call::elements<int8_t>}},
                  {"Byte", {ScalarType::Byte, &Call::elements<uint8_t>}},
                  {"Bool", {ScalarType::Bool, &Call::elements<uint8_t>}}};
    const size_t open = word.find('['), bound = word.find('<');
    const auto [dtype, make] = dtypes.at(word.substr(0, open));
    auto& sizes = *keep(integers(word.substr(open + 1)));
    auto& order = *keep(std::vector<uint8_t>(sizes.size()));
    std::iota(order.begin(), order.end(), 0);
    if (word.find("last") != word.npos) std::rotate(&order[1], &order[2], &order.back() + 1);
    auto& strides = *keep(sizes);
    int32_t count = 1;
    for (size_t i = order.size(); i-- > 0; count *= sizes[order[i]]) strides[order[i]] = count;
    void* const data = (this->*make)(count, bound == word.npos ? 2 : std::stoi(&word[bound + 1]));
    return Tensor(keep(TensorImpl(dtype, sizes.size(), sizes.data(), data, order.data(),
                                  strides.data(), TensorShapeDynamism::DYNAMIC_BOUND)));
  }

  template <typename T>
  EValue list(std::vector<EValue*> items, T blank) {
    const int count = items.size();
    items.push_back(nullptr);  // ExecuTorch refuses the null data of an empty vector.
    T* const unboxed = keep(std::vector<T>(items.size(), blank))->data();
    return EValue(keep(BoxedEvalueList<T>(keep(items)->data(), unboxed, count)));
  }

  EValue value(const std::string& word, std::istream& words) {
    std::vector<EValue*> items;
    if (word[0] == '{') {
      for (std::string item; words >> item && item != "}";) items.push_back(parse(item, words));
      if (word == "{?") return list<std::optional<Tensor>>(items, std::nullopt);
      return list(items, items.at(0)->toTensor());
    }
    if (word[0] == '(') {
      for (const int64_t item : integers(word.substr(1))) items.push_back(keep(EValue(item)));
      return list<int64_t>(items, 0);
    }
    if (word[0] == '<') {
      const std::vector<int32_t> flags = integers(word.substr(1));
      auto& bools = *keep(std::array<bool, 16>{});
      std::copy_n(flags.begin(), std::min(flags.size(), bools.size()), bools.begin());
      return keep(ArrayRef<bool>(bools.data(), flags.size()));
    }
    if (word[0] == '\'') return keep(ArrayRef<char>(keep(word)->data() + 1, word.size() - 1));
    if (word.find('[') != word.npos) return tensor(word);
    if (word == "None") return {};
    if (word == "True" || word == "False") return word == "True";
    if (word.find('.') != word.npos) return std::stod(word);
    return int64_t{std::stoll(word)};
  }

  EValue* parse(const std::string& word, std::istream& words) { return keep(value(word, words)); }

  std::vector<std::shared_ptr<void>> kept_;
  std::vector<EValue*> stack_;
};

OpFunction find(Span<const Kernel> kernels, const std::string& name) {
  for (const Kernel& kernel : kernels) {
    if (kernel.name_ == name) return kernel.op_;
  }
  throw std::runtime_error("a side has no such operator");
}

// The best of some interleaved rounds, of about a millisecond for each side.
void measure(const std::string& line) {
  std::istringstream words(line);
  std::string name;
  words >> name;
  if (name.find("::") == name.npos) name = "aten::" + name;
  Call call(words);
  const OpFunction sides[] = {find(get_registered_kernels(), name), find(ours::kernels(), name)};
  double best[] = {call.time(sides[0], 1), call.time(sides[1], 1)};
  for (int round = 0; round < 9; ++round) {
    for (const int side : {0, 1}) {
      best[side] = std::min(best[side], call.time(sides[side], 1 + 1e6 / best[side]));
    }
  }
  std::printf("%10.0f %10.0f %7.2fx  %s\n", best[0], best[1], best[0] / best[1], line.c_str());
}

}  // namespace

int main(int count, char** arguments) {
  runtime_init();
  for (const char* kind : {"optimized", "quantized"}) {
    const std::string name = std::string("/libexecutorch_kernels_") + kind + ".so";
    if (count < 2 || !dlopen((arguments[1] + name).c_str(), RTLD_NOW)) {
      std::fprintf(stderr, "cannot load the stock kernels\n");
      return 2;
    }
  }
  const executorch::extension::threadpool::NoThreadPoolGuard one_thread;
  int status = 0;
  for (int i = 2; i < count; ++i) {
    std::ifstream file(arguments[i]);
    for (std::string line; std::getline(file, line);) {
      try {
        if (!line.empty() && line[0] != '#') measure(line);
      } catch (const std::exception& error) {
        std::fprintf(stderr, "%s: %s\n", line.c_str(), error.what());
        status = 1;
      }
    }
  }
  return status;
}
