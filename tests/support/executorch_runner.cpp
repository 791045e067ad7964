// Runs a .pte's `forward` in ExecuTorch's own runtime. Arguments act in the order given:
//
//   load LIBRARY.so   loads a library; ExecuTorch's own register their kernels then
//   table NAME        gives the method NAME::kernels()
//   register NAME     calls NAME::register_kernels(), and prints its result and the first clash
//   threads COUNT     resizes ExecuTorch's thread pool, which an earlier library must have loaded
//   pool COUNT        calls an earlier library's `void lend_pool(size_t)`
//   run MODEL DIR     runs on DIR/input_I.{bin,txt}, and writes DIR/output_I.{bin,txt}
//   time COUNT        runs the last model COUNT more times, and prints the median in milliseconds
//
// A .txt file holds a tensor's dtype number, its rank, its sizes and its dim order.
#include <dlfcn.h>
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

using namespace executorch::runtime;
using executorch::extension::Module;
using executorch::extension::TensorPtr;

namespace {

[[noreturn]] void stop(const std::string& what, Error error = Error::Ok) {
  std::fprintf(stderr, "%s failed: 0x%x\n", what.c_str(), static_cast<unsigned>(error));
  std::exit(1);
}

template <typename Function>
Function* loaded_function(const std::string& symbol) {
  void* found = dlsym(RTLD_DEFAULT, symbol.c_str());
  if (!found) stop("finding " + symbol);
  return reinterpret_cast<Function*>(found);
}

template <typename Function>
Function* registry_function(const std::string& registry, const std::string& mangled) {
  return loaded_function<Function>("_ZN" + std::to_string(registry.size()) + registry + mangled);
}

// The wheel exports these functions, but lacks their header.
void resize_threadpool(unsigned threads) {
  const std::string prefix = "_ZN10executorch9extension10threadpool";
  void* const pool = loaded_function<void*()>(prefix + "14get_threadpoolEv")();
  const auto reset =
      loaded_function<bool(void*, unsigned)>(prefix + "10ThreadPool24_unsafe_reset_threadpoolEj");
  if (!reset(pool, threads)) stop("resizing the thread pool");
}

TensorPtr read_tensor(const std::string& stem) {
  std::ifstream text(stem + ".txt"), binary(stem + ".bin", std::ios::binary);
  int dtype = 0, rank = 0;
  if (!(text >> dtype >> rank)) return nullptr;
  const std::vector<int> numbers{std::istream_iterator<int>(text), {}};
  return executorch::extension::make_tensor_ptr(
      {numbers.begin(), numbers.begin() + rank},
      std::vector<uint8_t>(std::istreambuf_iterator<char>(binary), {}),
      {numbers.begin() + rank, numbers.end()}, {},
      static_cast<executorch::aten::ScalarType>(dtype));
}

void write_tensor(const std::string& stem, const executorch::aten::Tensor& tensor) {
  std::ofstream text(stem + ".txt");
  text << static_cast<int>(tensor.scalar_type()) << ' ' << tensor.dim();
  for (const int size : tensor.sizes()) text << ' ' << size;
  for (const int dim : tensor.dim_order()) text << ' ' << dim;
  std::ofstream(stem + ".bin", std::ios::binary)
      .write(tensor.const_data_ptr<char>(), static_cast<std::streamsize>(tensor.nbytes()));
}

class Runner {
 public:
  void use_table(const std::string& registry) {
    const auto table = registry_function<Span<const Kernel>()>(registry, "7kernelsEv")();
    table_.assign(table.begin(), table.end());
  }

  void run(const std::string& model, const std::string& dir) {
    module_ = std::make_unique<Module>(model);
    const Error error = module_->load_forward(nullptr, nullptr, nullptr, table_);
    if (error != Error::Ok) stop("load", error);
    tensors_.clear();
    while (auto tensor = read_tensor(dir + "/input_" + std::to_string(tensors_.size()))) {
      tensors_.push_back(tensor);
    }
    const std::vector<EValue> outputs = forward();
    for (size_t i = 0; i < outputs.size(); ++i) {
      write_tensor(dir + "/output_" + std::to_string(i), outputs[i].toTensor());
    }
  }

  void time(size_t count) {
    std::vector<double> times(count);
    for (double& milliseconds : times) {
      const auto start = std::chrono::steady_clock::now();
      forward();
      const auto took = std::chrono::steady_clock::now() - start;
      milliseconds = std::chrono::duration<double, std::milli>(took).count();
    }
    std::sort(times.begin(), times.end());
    std::printf("median_ms %.6f\n", times[count / 2]);
  }

 private:
  std::vector<EValue> forward() {
    auto outputs = module_->forward(std::vector<EValue>(tensors_.begin(), tensors_.end()));
    if (!outputs.ok()) stop("forward", outputs.error());
    return *outputs;
  }

  std::vector<Kernel> table_;
  std::unique_ptr<Module> module_;
  std::vector<TensorPtr> tensors_;
};

}  // namespace

int main(int argc, char** argv) {
  Runner runner;
  for (int i = 1; i + 1 < argc; i += 2) {
    const std::string action = argv[i], value = argv[i + 1];
    if (action == "load") {
      if (!dlopen(value.c_str(), RTLD_NOW | RTLD_GLOBAL)) stop(dlerror());
    } else if (action == "table") {
      runner.use_table(value);
    } else if (action == "register") {
      const char* clash = nullptr;
      const Error error =
          registry_function<Error(const char**)>(value, "16register_kernelsEPPKc")(&clash);
      std::printf("register 0x%x %s\n", static_cast<unsigned>(error), clash ? clash : "-");
    } else if (action == "threads") {
      resize_threadpool(static_cast<unsigned>(std::stoul(value)));
    } else if (action == "pool") {
      loaded_function<void(size_t)>("lend_pool")(std::stoul(value));
    } else if (action == "run" && i + 2 < argc) {
      runner.run(value, argv[++i + 1]);
    } else if (action == "time") {
      runner.time(std::stoul(value));
    } else {
      stop("the action " + action);
    }
  }
}
